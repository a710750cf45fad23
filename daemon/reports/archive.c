#include "daemon/reports/archive.h"

#define ALLOCATOR_BYTES 24

static size_t cost_of(const struct wg_report *report)
{
    return report->size + ALLOCATOR_BYTES;
}

static void drop_oldest(struct wg_archive *archive)
{
    archive->bytes -= cost_of(archive->reports[archive->oldest]);
    free(WG_STEAL(archive->reports[archive->oldest]));
    archive->oldest = (archive->oldest + 1) % WG_ARCHIVE_REPORTS;
    archive->count--;
}

void wg_archive_add(struct wg_archive *archive, struct wg_report *report)
{
    while (archive->count == WG_ARCHIVE_REPORTS ||
           (archive->count > 0 &&
            sizeof(*archive) + archive->bytes + cost_of(report) > WG_ARCHIVE_BYTES))
        drop_oldest(archive);

    archive->reports[(archive->oldest + archive->count++) % WG_ARCHIVE_REPORTS] = report;
    archive->bytes += cost_of(report);
}

struct wg_report *wg_archive_at(const struct wg_archive *archive, size_t age)
{
    return archive->reports[(archive->oldest + archive->count - 1 - age) % WG_ARCHIVE_REPORTS];
}

void wg_archive_release(struct wg_archive *archive)
{
    while (archive->count > 0)
        drop_oldest(archive);
}
