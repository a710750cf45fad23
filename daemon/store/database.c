#include "daemon/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wavegauge/text.h"

#define APPLICATION_ID 0x57475354 /* It spells "WGST". */
#define FORMAT_VERSION 1
#define PAGE_BYTES 4096
#define BUSY_TIMEOUT_MS 2000
#define FILE_PATH_SIZE (PATH_MAX + 64)

static const char schema[] =
    "CREATE TABLE machine (product_uuid TEXT NOT NULL, machine_id TEXT NOT NULL);"
    "CREATE TABLE boards (number INTEGER PRIMARY KEY, json TEXT NOT NULL);"
    "CREATE TABLE reports (number INTEGER PRIMARY KEY, uid INTEGER NOT NULL,"
    " names BLOB NOT NULL, gpus BLOB NOT NULL, json_gzip BLOB NOT NULL);"
    /* A search reads this index alone, which is a small part of the file. */
    "CREATE INDEX report_keys ON reports (number, uid, names, gpus);";

/* A write is rare and small, so a rollback journal is enough. Unlike a write-ahead log, it leaves
 * one whole file to copy, and it needs no shared mapping, which network file systems lack. */
static const char settings[] = "PRAGMA synchronous = FULL;"
                               "PRAGMA cache_size = 16;"
                               "PRAGMA secure_delete = OFF;"
                               "PRAGMA cell_size_check = ON;"
                               "PRAGMA temp_store = MEMORY;";

static void finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

static const char *path_of(const struct wg_database *database, const char *suffix,
                           char ret[FILE_PATH_SIZE])
{
    wg_text_format(ret, FILE_PATH_SIZE, "%s/%s%s", database->directory, database->name, suffix);
    return ret;
}

static int fail(struct wg_database *database, int error, const char *state, const char *detail)
{
    char path[FILE_PATH_SIZE];

    wg_problem_set(&database->problem, "%s %s%s%s", path_of(database, "", path), state,
                   detail ? ": " : "", detail ?: "");
    return error;
}

static int fail_with_errno(struct wg_database *database, int error)
{
    if (error == ENOSPC || error == EDQUOT)
        return fail(database, -error, "cannot be written", "the disk is full");
    if (error == EROFS)
        return fail(database, -error, "is read-only", NULL);
    return fail(database, -error, "cannot be used", wg_error_text(-error));
}

static int fail_in_sqlite(struct wg_database *database)
{
    sqlite3 *connection = database->connection;
    int system_error = sqlite3_system_errno(connection);

    switch (sqlite3_errcode(connection)) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR: /* Our statements are fixed, so a table or a column is missing. */
        return fail(database, -EUCLEAN, "is damaged", sqlite3_errmsg(connection));
    case SQLITE_FULL:
        return fail_with_errno(database, ENOSPC);
    case SQLITE_READONLY:
        if (sqlite3_extended_errcode(connection) == SQLITE_READONLY_DBMOVED)
            return fail(database, -ESTALE, "was moved or deleted", NULL);
        return fail_with_errno(database, EROFS);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        return fail_with_errno(database, system_error ?: EIO);
    default:
        return fail(database, -EIO, "cannot be used", sqlite3_errmsg(connection));
    }
}

static int execute(struct wg_database *database, const char *sql)
{
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : fail_in_sqlite(database);
}

static int prepare(struct wg_database *database, const char *sql, sqlite3_stmt **ret)
{
    return sqlite3_prepare_v2(database->connection, sql, -1, ret, NULL) == SQLITE_OK
               ? 0
               : fail_in_sqlite(database);
}

/* Returns 1 with a row, or 0 at the end. */
static int step(struct wg_database *database, sqlite3_stmt *statement)
{
    int result = sqlite3_step(statement);

    return result == SQLITE_ROW ? 1 : result == SQLITE_DONE ? 0 : fail_in_sqlite(database);
}

static int read_first_row(struct wg_database *database, const char *sql, sqlite3_stmt **ret)
{
    int r = prepare(database, sql, ret);

    if (r == 0)
        r = step(database, *ret);
    return r == 0 ? fail(database, -EUCLEAN, "is damaged", "a row is missing") : WG_MIN(r, 0);
}

static int read_number(struct wg_database *database, const char *sql, int64_t *ret)
{
    WG_CLEANUP(finalize) sqlite3_stmt *row = NULL;
    int r = read_first_row(database, sql, &row);

    if (r == 0)
        *ret = sqlite3_column_int64(row, 0);
    return r;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column) ?: "";
}

static struct wg_span blob_at(sqlite3_stmt *row, int column)
{
    const char *data = sqlite3_column_blob(row, column);

    return (struct wg_span){ data, (size_t)sqlite3_column_bytes(row, column) };
}

static void bind_blob(sqlite3_stmt *statement, int parameter, struct wg_span span)
{
    sqlite3_bind_blob(statement, parameter, span.data ?: "", (int)span.size, SQLITE_STATIC);
}

static int connect_to(struct wg_database *database, const char *path)
{
    if (sqlite3_open_v2(path, &database->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return fail_in_sqlite(database);

    sqlite3_db_config(database->connection, SQLITE_DBCONFIG_LOOKASIDE, NULL, 0, 0);
    sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
    return execute(database, settings);
}

static void disconnect(struct wg_database *database)
{
    sqlite3_close(WG_STEAL(database->connection));
}

/* The file gets its name only when it is whole, so an empty one is always a damaged one. */
static int create(struct wg_database *database)
{
    char draft[FILE_PATH_SIZE], path[FILE_PATH_SIZE];
    int fd = open(path_of(database, ".new", draft), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_with_errno(database, errno);
    close(fd);

    char *sql = sqlite3_mprintf("PRAGMA page_size = %d; PRAGMA journal_mode = OFF; BEGIN;"
                                "PRAGMA application_id = %d; PRAGMA user_version = %d;"
                                "%s INSERT INTO machine VALUES ('', ''); COMMIT;",
                                PAGE_BYTES, APPLICATION_ID, FORMAT_VERSION, schema);
    int r = sql ? connect_to(database, draft) : fail_with_errno(database, ENOMEM);
    if (r == 0)
        r = execute(database, sql);
    sqlite3_free(sql);
    disconnect(database);

    /* The journal of a file that was moved away would be played back into the new one. */
    unlink(path_of(database, "-journal", path));
    if (r == 0 && (rename(draft, path_of(database, "", path)) < 0 || fsync(database->directory_fd)))
        r = fail_with_errno(database, errno);
    database->is_new = r == 0;
    return r;
}

/* The firmware's id decides, because nodes that were made from one image may share a machine id,
 * and a node without a root disk may get a new one at each boot. */
static bool is_this_machine(const struct wg_machine *ours, const char *uuid, const char *id)
{
    if (uuid[0] && ours->product_uuid[0])
        return strcmp(uuid, ours->product_uuid) == 0;
    return !id[0] || !ours->machine_id[0] || strcmp(id, ours->machine_id) == 0;
}

static int check_origin(struct wg_database *database)
{
    WG_CLEANUP(finalize) sqlite3_stmt *row = NULL;
    int64_t application = 0, version = 0;

    int r = read_number(database, "PRAGMA application_id", &application);
    if (r == 0)
        r = read_number(database, "PRAGMA user_version", &version);
    if (r < 0)
        return r;
    if (application != APPLICATION_ID || version < 1)
        return fail(database, -EUCLEAN, "is damaged", "it is not a store of wavegauge");
    if (version > FORMAT_VERSION)
        return fail(database, -EPROTO, "was written by a newer release of wavegauge", NULL);

    r = read_first_row(database, "SELECT product_uuid, machine_id FROM machine", &row);
    if (r == 0 && !is_this_machine(&database->machine, text_at(row, 0), text_at(row, 1)))
        return fail(database, -EXDEV, "belongs to another machine", NULL);
    return r;
}

static int open_locked(struct wg_database *database)
{
    char path[FILE_PATH_SIZE];
    int r = 0;

    /* A file system without locks is no reason to keep no history. */
    if (flock(database->directory_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return fail(database, -EBUSY, "is in use by another wavegauge", NULL);

    if (access(path_of(database, "", path), F_OK) < 0 && errno == ENOENT)
        r = create(database);
    if (r == 0)
        r = connect_to(database, path);
    return r < 0 ? r : check_origin(database);
}

int wg_database_open(struct wg_database *database)
{
    database->is_new = false;
    if (mkdir(database->directory, 0700) < 0 && errno != EEXIST)
        return fail_with_errno(database, errno);
    database->directory_fd = open(database->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (database->directory_fd < 0)
        return fail_with_errno(database, errno);

    int r = open_locked(database);
    if (r < 0) {
        disconnect(database);
        close(database->directory_fd);
    }
    return r;
}

void wg_database_close(struct wg_database *database)
{
    if (!database->connection)
        return;
    disconnect(database);
    close(database->directory_fd);
}

int wg_database_check(struct wg_database *database)
{
    WG_CLEANUP(finalize) sqlite3_stmt *row = NULL;
    int r = read_first_row(database, "PRAGMA quick_check(1)", &row);

    if (r == 0 && strcmp(text_at(row, 0), "ok") != 0)
        return fail(database, -EUCLEAN, "is damaged", "its pages do not fit together");
    return r;
}

bool wg_database_has_set_aside(const struct wg_database *database)
{
    char path[FILE_PATH_SIZE];

    return access(path_of(database, WG_SET_ASIDE_SUFFIX, path), F_OK) == 0;
}

int wg_database_set_aside(struct wg_database *database)
{
    char from[FILE_PATH_SIZE], to[FILE_PATH_SIZE];

    wg_database_close(database);
    if (wg_database_has_set_aside(database))
        return fail(database, -EEXIST, "is damaged, and an earlier one is still set aside", NULL);
    if (rename(path_of(database, "", from), path_of(database, WG_SET_ASIDE_SUFFIX, to)) < 0)
        return fail(database, -EIO, "is damaged, and cannot be set aside", wg_error_text(-errno));
    (void)rename(path_of(database, "-journal", from),
                 path_of(database, WG_SET_ASIDE_SUFFIX "-journal", to));
    return 0;
}

int wg_database_read_boards(struct wg_database *database, json_t *ret)
{
    WG_CLEANUP(finalize) sqlite3_stmt *row = NULL;
    bool all_whole = true;
    int r = prepare(database, "SELECT number, json FROM boards", &row);

    while (r >= 0 && (r = step(database, row)) > 0) {
        json_auto_t *board = json_loads(text_at(row, 1), 0, NULL);

        if (!json_is_array(json_object_get(board, "incidents")) ||
            !json_is_array(json_object_get(board, "addresses")))
            all_whole = false;
        else if (json_object_set(ret, text_at(row, 0), board) < 0)
            r = fail_with_errno(database, ENOMEM);
    }
    return r < 0 || all_whole ? r : fail(database, -EUCLEAN, "is damaged", "a board is unreadable");
}

/* Returns the size of the report that it has put at the start of the list. */
static int fetch_report(struct wg_database *database, sqlite3_stmt *body,
                        struct wg_stored_report report, struct wg_list *ret)
{
    int r = step(database, body);

    if (r <= 0)
        return r < 0 ? r : fail(database, -EUCLEAN, "is damaged", "a report is missing");
    report.gzip = blob_at(body, 0);

    WG_CLEANUP(wg_freep) struct wg_stored_report *copy = wg_stored_report_copy(&report);
    if (!copy || !wg_list_insert(ret, 0, copy))
        return fail_with_errno(database, ENOMEM);
    return (int)wg_stored_report_size(WG_STEAL(copy));
}

int wg_database_read_reports(struct wg_database *database, const struct wg_report_filter *filter,
                             struct wg_list *ret)
{
    WG_CLEANUP(finalize) sqlite3_stmt *key = NULL, *body = NULL;
    size_t bytes = 0;

    int r = prepare(database,
                    "SELECT number, uid, names, gpus FROM reports INDEXED BY report_keys"
                    " ORDER BY number DESC",
                    &key);
    if (r == 0)
        r = prepare(database, "SELECT json_gzip FROM reports WHERE number = ?", &body);

    while (r >= 0 && (r = step(database, key)) > 0) {
        const struct wg_stored_report report = { (uint32_t)sqlite3_column_int64(key, 1),
                                                 blob_at(key, 2), blob_at(key, 3) };

        if (!wg_stored_report_matches(&report, filter))
            continue;
        if (ret->count == WG_RECENT_REPORTS || bytes >= WG_RECENT_REPORT_BYTES)
            return 1;
        sqlite3_reset(body);
        sqlite3_bind_int64(body, 1, sqlite3_column_int64(key, 0));
        r = fetch_report(database, body, report, ret);
        bytes += (size_t)WG_MAX(r, 0);
    }
    return r;
}

/* An id that cannot be read just now keeps its stored value. */
static int write_machine(struct wg_database *database)
{
    WG_CLEANUP(finalize) sqlite3_stmt *update = NULL;
    int r = prepare(database,
                    "UPDATE machine SET product_uuid = coalesce(nullif(?, ''), product_uuid),"
                    " machine_id = coalesce(nullif(?, ''), machine_id)",
                    &update);

    if (r < 0)
        return r;
    sqlite3_bind_text(update, 1, database->machine.product_uuid, -1, SQLITE_STATIC);
    sqlite3_bind_text(update, 2, database->machine.machine_id, -1, SQLITE_STATIC);
    return step(database, update);
}

static int write_board(struct wg_database *database, const char *number, const char *text)
{
    WG_CLEANUP(finalize) sqlite3_stmt *statement = NULL;
    int r =
        prepare(database,
                text ? "REPLACE INTO boards VALUES (?, ?)" : "DELETE FROM boards WHERE number = ?",
                &statement);

    if (r < 0)
        return r;
    sqlite3_bind_text(statement, 1, number, -1, SQLITE_STATIC);
    if (text)
        sqlite3_bind_text(statement, 2, text, -1, SQLITE_STATIC);
    return step(database, statement);
}

/* Freed pages are used again, so the file stops growing without being vacuumed. */
static int drop_oldest_reports(struct wg_database *database)
{
    for (;;) {
        int64_t pages = 0, free_pages = 0;
        int r = read_number(database, "PRAGMA page_count", &pages);

        if (r == 0)
            r = read_number(database, "PRAGMA freelist_count", &free_pages);
        if (r < 0 || (size_t)(pages - free_pages) * PAGE_BYTES <= database->most_bytes)
            return r;

        r = execute(database,
                    "DELETE FROM reports WHERE number < (SELECT min(number) FROM reports) + 16");
        if (r < 0 || sqlite3_changes(database->connection) == 0)
            return r;
    }
}

static int write_report(struct wg_database *database, const struct wg_stored_report *report)
{
    WG_CLEANUP(finalize) sqlite3_stmt *insert = NULL;
    int r = prepare(database, "INSERT INTO reports VALUES (NULL, ?, ?, ?, ?)", &insert);

    if (r < 0)
        return r;
    sqlite3_bind_int64(insert, 1, report->uid);
    bind_blob(insert, 2, report->names);
    bind_blob(insert, 3, report->gpus);
    bind_blob(insert, 4, report->gzip);
    r = step(database, insert);
    return r < 0 ? r : drop_oldest_reports(database);
}

int wg_database_write(struct wg_database *database, json_t *boards, const struct wg_list *reports)
{
    const char *number;
    json_t *text;

    int r = execute(database, "BEGIN IMMEDIATE");
    if (r == 0)
        r = write_machine(database);
    json_object_foreach(boards, number, text)
        if (r == 0)
            r = write_board(database, number, json_string_value(text));
    if (r == 0)
        r = drop_oldest_reports(database);
    for (size_t i = 0; r == 0 && i < reports->count; i++)
        r = write_report(database, reports->items[i]);
    if (r == 0)
        r = execute(database, "COMMIT");

    if (r < 0)
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    sqlite3_db_release_memory(database->connection);
    return r;
}
