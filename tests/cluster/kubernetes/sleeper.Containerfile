# Stands for the jobs, and for each pod's sandbox.
FROM scratch
COPY busybox /
ENTRYPOINT ["/busybox", "sleep", "1000000"]
