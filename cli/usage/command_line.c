#include "cli/usage/command_line.h"

#include <errno.h>
#include <string.h>

#include "wavegauge/span.h"
#include "wavegauge/text.h"

#define NAME_COLUMN 21
#define FLAG_COLUMN 33

const struct wg_usage wg_usages[] = {
#define COMMAND(id, ...) { __VA_ARGS__ },
#define CLIENT COMMAND
#include "cli/commands.def"
    { 0 },
};

struct known_flag {
    const struct wg_flag *flag; /* NULL if there is none */
    const struct wg_flag_table *table;
};

struct reader {
    struct wg_command_line line;
    struct wg_flag_table common[2];
    const struct wg_flag_table *tables;
    const char *foreign_flag;
    struct wg_problem *problem;
};

static bool set_log_level(void *field, const char *value)
{
    static const char *const words[] = {
        [WG_LOG_ERROR] = "error",
        [WG_LOG_WARN] = "warn",
        [WG_LOG_INFO] = "info",
        [WG_LOG_DEBUG] = "debug",
    };
    int found = wg_flag_find_word(value, words, WG_ARRAY_LEN(words));

    if (found >= 0)
        *(enum wg_log_level *)field = (enum wg_log_level)found;
    return found >= 0;
}

static const struct wg_flag common_flags[] = {
    {
        .name = "--log.level",
        .value = "error|warn|info|debug",
        .help = "the least severe messages to log (info)",
        .expected = "error, warn, info or debug",
        .set = set_log_level,
        .field = offsetof(struct wg_command_line, log_level),
        .is_advanced = true,
    },
    {
        .name = "--version",
        .help = "print the version",
        .set = wg_flag_set_switch,
        .field = offsetof(struct wg_command_line, version),
        .is_advanced = true,
    },
    {
        .name = "--help",
        .help = "print the usual options",
        .set = wg_flag_set_switch,
        .field = offsetof(struct wg_command_line, help),
    },
    {
        .name = "--help-long",
        .help = "print all options and their choices",
        .set = wg_flag_set_switch,
        .field = offsetof(struct wg_command_line, long_help),
    },
    { 0 },
};

static struct wg_span name_in(const char *word)
{
    return (struct wg_span){ word, strcspn(word, "=") };
}

/* Only the whole name matches. getopt_long accepts abbreviations, which a new flag can break. */
static struct known_flag find_flag(const struct wg_flag_table *tables, const char *word)
{
    struct wg_span name = name_in(strcmp(word, "-h") == 0 ? "--help" : word);

    for (const struct wg_flag_table *table = tables; table->flags; table++) {
        for (const struct wg_flag *flag = table->flags; flag->name; flag++) {
            if (wg_span_equals(name, flag->name))
                return (struct known_flag){ flag, table };
        }
    }
    return (struct known_flag){ 0 };
}

const struct wg_usage *wg_usage_named(const char *name)
{
    for (const struct wg_usage *usage = wg_usages; usage->name; usage++) {
        if (strcmp(name, usage->name) == 0)
            return usage;
    }
    return NULL;
}

const struct wg_usage *wg_command_line_find(int argc, char *const *argv,
                                            const struct wg_flag_table *tables)
{
    for (int i = 1; i < argc; i++) {
        const struct wg_flag *flag = find_flag(tables, argv[i]).flag;
        const struct wg_usage *usage = wg_usage_named(argv[i]);

        if (usage)
            return usage;
        if (flag && flag->value && !flag->implied && !strchr(argv[i], '='))
            i++;
    }
    return wg_usages;
}

/* `next` is the following word, or NULL. Returns 1 if that word was the value, and otherwise 0. */
static int take_flag(struct reader *reader, const char *word, const char *next)
{
    struct known_flag known = find_flag(reader->tables, word);
    if (!known.flag)
        known = find_flag(reader->common, word);

    const struct wg_flag *flag = known.flag;
    if (!flag)
        return wg_problem_set(reader->problem, "unknown flag %.*s", (int)name_in(word).size, word);

    const char *equals = strchr(word, '=');
    bool takes_next = flag->value && !flag->implied && !equals;
    if (!flag->value && equals)
        return wg_problem_set(reader->problem, "%s takes no value", flag->name);
    if (takes_next && (!next || strncmp(next, "--", 2) == 0))
        return wg_problem_set(reader->problem, "%s needs a value: %s", flag->name, flag->expected);

    const char *value = flag->implied ? flag->implied : "";
    if (equals || takes_next)
        value = equals ? equals + 1 : next;
    if (!flag->set((char *)known.table->settings + flag->field, value))
        return wg_problem_set(reader->problem, "%s: expected %s, not '%s'", flag->name,
                              flag->expected, value);
    if (known.table->treatment == WG_FLAGS_FOREIGN)
        reader->foreign_flag = flag->name;
    return takes_next;
}

static int take_operand(struct reader *reader, const char *word)
{
    struct wg_command_line *line = &reader->line;

    if (!line->names_command) {
        line->names_command = true;
        if (strcmp(word, line->usage->name) != 0)
            return wg_problem_set(reader->problem, "unknown command '%s'", word);
        return 0;
    }

    if (!line->usage->argument || line->argument)
        return wg_problem_set(reader->problem, "unexpected argument '%s'", word);
    line->argument = word;
    return 0;
}

static int take_words(struct reader *reader, int argc, char *const *argv)
{
    bool only_operands = false;
    int r = 0;

    for (int i = 1; r >= 0 && i < argc; i += 1 + r) {
        r = 0;
        if (only_operands || argv[i][0] != '-')
            r = take_operand(reader, argv[i]);
        else if (strcmp(argv[i], "--") == 0)
            only_operands = true;
        else
            r = take_flag(reader, argv[i], i + 1 < argc ? argv[i + 1] : NULL);

        if (reader->line.argument && strstr(reader->line.usage->argument, "...")) {
            reader->line.words = argv + i;
            break;
        }
    }
    return r;
}

static int check_complete(const struct reader *reader)
{
    const struct wg_usage *usage = reader->line.usage;

    if (reader->line.help || reader->line.version)
        return 0;
    if (usage->argument && usage->argument[0] != '[' && !reader->line.argument)
        return wg_problem_set(reader->problem, "%s needs %s", usage->name, usage->argument);
    if (reader->foreign_flag)
        return wg_problem_set(reader->problem, "%s does not apply to %s", reader->foreign_flag,
                              usage->name);
    return 0;
}

int wg_command_line_read(int argc, char *const *argv, const struct wg_usage *usage,
                         const struct wg_flag_table *tables, struct wg_command_line *ret,
                         struct wg_problem *ret_problem)
{
    struct reader reader = {
        .line = { .usage = usage, .log_level = WG_LOG_INFO },
        .common = { { common_flags, &reader.line } },
        .tables = tables,
        .problem = ret_problem,
    };

    if (take_words(&reader, argc, argv) < 0)
        return -EINVAL;

    reader.line.help |= reader.line.long_help;
    if (check_complete(&reader) < 0)
        return -EINVAL;

    *ret = reader.line;
    return 0;
}

/* The shell completion reads this text: names are indented by two spaces, below a heading. */
static void print_row(int column, const char *name, const char *joint, const char *value,
                      const char *help)
{
    int width = printf("  %s%s%s", name, value ? joint : "", value ? value : "");

    if (width + 1 > column) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", column - width, "", help);
}

void wg_help_print_name(const char *name, const char *summary)
{
    print_row(NAME_COLUMN, name, NULL, NULL, summary);
}

static void print_flags(const struct wg_flag *flags, bool with_advanced)
{
    for (const struct wg_flag *flag = flags; flag->name; flag++) {
        char optional[FLAG_COLUMN];

        if (!flag->help || (flag->is_advanced && !with_advanced))
            continue;
        if (flag->implied && wg_text_format(optional, sizeof(optional), "=%s]", flag->value))
            print_row(FLAG_COLUMN, flag->name, "[", optional, flag->help);
        else
            print_row(FLAG_COLUMN, flag->name, "=", flag->value, flag->help);
    }
}

void wg_command_line_print_help(const struct wg_command_line *line,
                                const struct wg_flag_table *tables)
{
    const struct wg_usage *usage = line->usage;

    if (line->names_command) {
        printf("Usage: wavegauge %s [OPTIONS]%s%s\n\n%s: %s\n\nOptions:\n", usage->name,
               usage->argument ? " " : "", usage->argument ? usage->argument : "", usage->name,
               usage->summary);
    } else {
        puts("Usage: wavegauge [COMMAND] [OPTIONS]\n\n"
             "Shows whether AMD GPUs work, hang or fail, and whose jobs they run.\n\n"
             "Commands:");
        for (const struct wg_usage *each = wg_usages; each->name; each++)
            print_row(NAME_COLUMN, each->name, " ", each->argument, each->summary);
        if (!line->long_help) {
            puts("\nFor options, run 'wavegauge COMMAND --help', or --help-long for all of them.");
            return;
        }
        printf("\nOptions of %s:\n", usage->name);
    }

    for (const struct wg_flag_table *table = tables; table->flags; table++) {
        if (table->treatment == WG_FLAGS_LISTED)
            print_flags(table->flags, line->long_help);
    }
    print_flags(common_flags, line->long_help);
}

int wg_command_line_refuse(const struct wg_usage *usage, const struct wg_problem *problem)
{
    bool is_default = usage == wg_usages;

    fprintf(stderr, "wavegauge: %s\nTry 'wavegauge %s%s--help'.\n", problem->text,
            is_default ? "" : usage->name, is_default ? "" : " ");
    return usage->failure_status ? usage->failure_status : WG_EXIT_USAGE;
}

int wg_command_line_print_version(void)
{
    puts("wavegauge " WG_VERSION);
    return wg_finish_output();
}

int wg_finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;

    wg_log(WG_LOG_ERROR, "cannot write to standard output: %s", wg_error_text(-errno));
    return EXIT_FAILURE;
}

int wg_print_text(const struct wg_buffer *text)
{
    if (text->failed) {
        wg_log(WG_LOG_ERROR, "cannot prepare the output: %s", wg_error_text(-ENOMEM));
        return EXIT_FAILURE;
    }
    fwrite(text->data, 1, text->size, stdout);
    return wg_finish_output();
}

int wg_print_json(const json_t *document)
{
    WG_CLEANUP(wg_freep)
    char *json = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { .failed = !json };

    wg_buffer_printf(&text, "%s\n", json ? json : "");
    return wg_print_text(&text);
}
