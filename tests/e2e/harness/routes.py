"""Every path that the daemon serves."""

from .support import SOURCE_DIR

PROBES = ["/-/healthy", "/-/ready"]
LISTS = [f"/api/v1/{name}"
         for name in ("gpus", "processes", "workloads", "queues", "history", "events",
                      "findings")]
DOCUMENTS = [*LISTS, "/api/v1/jobs", "/api/v1/boards", "/api/v1/snapshot"]
PAGE = {("/" if file.name == "index.html" else f"/assets/{file.name}"): file
        for file in (SOURCE_DIR / "daemon/page/assets").iterdir()}
EVERY_PATH = ["/metrics", *PROBES, *DOCUMENTS, *PAGE]
