"""Checks replies against docs/openapi.yaml."""

import re

import jsonschema
import yaml

from .support import SOURCE_DIR

SPEC = yaml.safe_load((SOURCE_DIR / "docs/openapi.yaml").read_text())


def resolve(node):
    if "$ref" not in node:
        return node
    target = SPEC
    for key in node["$ref"].split("/")[1:]:
        target = target[key]
    return target


def strict(schema):
    """Makes JSON Schema that demands every listed key and allows no other.

    The file itself leaves objects open, so that clients made from it survive new keys.
    """
    schema = dict(resolve(schema))
    for part in map(resolve, schema.pop("allOf", [])):
        schema.update(part, properties={**schema.get("properties", {}), **part["properties"]})

    if schema.pop("nullable", False):
        schema["type"] = [schema["type"], "null"]
    for key in {"items", "additionalProperties"} & set(schema):
        schema[key] = strict(schema[key])
    if "properties" in schema:
        properties = {key: strict(value) for key, value in schema["properties"].items()}
        schema.update(properties=properties, required=list(properties), additionalProperties=False)
    return schema


def check_document(document, schema):
    errors = [f"{'.'.join(map(str, error.path))}: {error.message[:200]}"
              for error in jsonschema.Draft4Validator(strict(schema)).iter_errors(document)]
    assert not errors, "\n".join(errors[:10])


def template_of(path):
    """The key of the file's `paths` that a request belongs to."""
    found = [template for template in SPEC["paths"]
             if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path.partition("?")[0])]
    assert found, f"{path} is not in openapi.yaml"
    return found[0]


def check_reply(path, reply, status=200):
    assert reply.status == status, f"{path} gave {reply.status}: {reply.text}"
    responses = SPEC["paths"][template_of(path)]["get"]["responses"]
    content = resolve(responses.get(str(status), responses["default"]))["content"]
    media_type = reply.headers.get_content_type()

    assert media_type in content, f"{path} gave {media_type}"
    check_document(reply.json() if media_type == "application/json" else reply.text,
                   content[media_type]["schema"])
