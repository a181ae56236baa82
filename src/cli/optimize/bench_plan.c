/* SPDX-License-Identifier: MIT
 * From the arguments of whet bench to its commands. A form is a command as it was typed, before its
 * parameters have values. Forms change fastest, then the parameters in order, and revisions last.
 */
#include "cli/optimize/bench.h"

#include "bench/parameters.h"
#include "bench/server.h"
#include "cli/commands.h"
#include "cli/console.h"

struct planner {
    const struct bench_args *args;
    struct bench_plan *plan;
    struct words loads;
    struct parameter *parameters;
    size_t parameter_count, form_count;
    char **shell; /* The words before "-c", or NULL for no shell. */
    whet_error err, refusal;

    size_t index; /* Of the command that is being made. */
    const struct bench_parameter *chosen;
};

static bool read_parameters(struct planner *p)
{
    const struct bench_args *args = p->args;
    struct arena *arena = &p->plan->arena;
    size_t most = args->scans.count + args->lists.count + 1;
    struct parameter *next = p->parameters = arena_new(arena, struct parameter, most, &p->err);
    if (!next)
        return false;
    for (size_t i = 0; i < args->scans.count; i += 3) {
        char **scan = args->scans.items + i;
        if (!parameter_scan(scan[0], scan[1], scan[2], args->step, next++, arena, &p->err))
            return false;
    }
    for (size_t i = 0; i < args->lists.count; i += 2)
        if (!parameter_list(args->lists.items[i], args->lists.items[i + 1], next++, arena, &p->err))
            return false;
    if (args->revisions.count)
        *next++ = (struct parameter){"revision", args->revisions.items, args->revisions.count};
    p->parameter_count = (size_t)(next - p->parameters);
    p->plan->count = p->form_count;
    for (const struct parameter *at = p->parameters; at < next; at++) {
        for (const struct parameter *other = p->parameters; other < at; other++)
            if (strcmp(at->name, other->name) == 0)
                return error_set(&p->err, WHET_MALFORMED, "two parameters are named '%.600s'",
                                 at->name);
        if ((p->plan->count *= at->count) > BENCH_MAX_COMMANDS)
            return error_set(&p->err, WHET_MALFORMED, "the parameters make more than %d commands",
                             BENCH_MAX_COMMANDS);
    }
    return true;
}

static int check_counts(const struct planner *p)
{
    const struct bench_args *a = p->args;
    const struct {
        const char *flag;
        size_t count;
    } given[] = {
        {"prepare", a->prepares.count}, {"conclude", a->concludes.count},
        {"setup", a->setups.count},     {"cleanup", a->cleanups.count},
        {"build", a->builds.count},     {"stdin", a->inputs.count},
        {"stdout", a->outputs.count},   {"serve", a->serves.count},
        {"ready", a->readies.count},    {"stop", a->stops.count},
    };
    if (a->names.count && a->names.count != p->form_count && a->names.count != p->plan->count)
        return command_misused(&bench_command, "give --name once for each command");
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i].count > 1 && given[i].count != p->form_count &&
            given[i].count != p->plan->count)
            return command_misused(&bench_command, "give --%s once, or once for each command",
                                   given[i].flag);
    return EXIT_SUCCESS;
}

/* There is one value, or one for each form, or one for each command. An empty value counts as none,
 * so that one command can go without what the others have. */
static const char *typed(const struct planner *p, struct words values)
{
    const char *value = values.count ? values.items[p->index % values.count] : NULL;
    return value && *value ? value : NULL;
}

static bool fill(struct planner *p, struct words values, const char **out)
{
    const char *value = typed(p, values);
    *out = value ? parameters_fill(value, p->chosen, &p->plan->arena, &p->err) : NULL;
    return *out || !value;
}

static char **in_shell(struct planner *p, const char *line)
{
    char **shell = p->shell ? p->shell : (char *[]){"/bin/sh", NULL};
    size_t count = 0;
    while (shell[count])
        count++;
    char **argv = arena_new(&p->plan->arena, char *, count + 3, &p->err);
    if (!argv)
        return NULL;
    memcpy(argv, shell, count * sizeof *argv);
    argv[count] = "-c";
    argv[count + 1] = (char *)line;
    return argv;
}

/* Where time does not count, a shell costs nothing. */
static bool make_untimed(struct planner *p, struct words values, char *const **out)
{
    const char *line;
    return fill(p, values, &line) && (!line || (*out = in_shell(p, line)));
}

static bool make_server(struct planner *p, struct bench_command *command)
{
    if (!typed(p, p->args->serves))
        return true;
    struct server_commands *server = arena_new(&p->plan->arena, struct server_commands, 1, &p->err);
    if (!(command->server = server))
        return false;
    server->ready_seconds = p->args->ready_seconds;
    server->stop_seconds = p->args->stop_seconds;
    return fill(p, p->args->serves, &server->serve) && fill(p, p->args->readies, &server->ready) &&
           fill(p, p->args->stops, &server->stop);
}

/* By default a command is named after what tells it from the others. */
static const char *make_name(struct planner *p, const char *load)
{
    struct arena *arena = &p->plan->arena;
    const char *name = typed(p, p->args->names), *serve = typed(p, p->args->serves);
    if (name && p->args->names.count == p->plan->count)
        return parameters_fill(name, p->chosen, arena, &p->err);
    if (!name && serve && p->args->serves.count > 1)
        name =
            p->loads.count > 1 ? arena_format(arena, &p->err, "%s under %s", serve, load) : serve;
    else if (!name)
        name = load;
    return name ? parameters_label(name, p->chosen, arena, &p->err) : NULL;
}

static bool make_command(struct planner *p, struct bench_command *c)
{
    const struct bench_args *args = p->args;
    struct arena *arena = &p->plan->arena;
    const char *form = p->loads.items[p->index % p->loads.count], *line;
    c->parameters = p->chosen = parameters_choose(p->parameters, p->parameter_count,
                                                  p->index / p->form_count, arena, &p->err);
    if (!p->chosen || !(line = parameters_fill(form, p->chosen, arena, &p->err)))
        return false;
    c->argv = p->shell ? in_shell(p, line) : words_split(line, arena, &p->refusal, &p->err);
    return c->argv && (c->name = make_name(p, form)) && fill(p, args->inputs, &c->input) &&
           fill(p, args->outputs, &c->output) && make_untimed(p, args->prepares, &c->prepare) &&
           make_untimed(p, args->concludes, &c->conclude) &&
           make_untimed(p, args->setups, &c->setup) &&
           make_untimed(p, args->cleanups, &c->cleanup) &&
           make_untimed(p, args->builds, &c->build) && make_server(p, c);
}

static bool choose_shell(struct planner *p)
{
    const char *program = p->args->shell_program;
    if (program ? strcmp(program, "none") == 0 : !p->args->shell)
        return true;
    program = program && strcmp(program, "default") != 0 ? program : "/bin/sh";
    return (p->shell = words_split(program, &p->plan->arena, &p->refusal, &p->err)) != NULL;
}

static bool is_used(const struct planner *p, const char *parameter)
{
    const struct bench_args *a = p->args;
    const struct words texts[] = {p->loads,    a->prepares, a->concludes, a->setups,
                                  a->cleanups, a->builds,   a->inputs,    a->outputs,
                                  a->serves,   a->readies,  a->stops};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        for (size_t j = 0; j < texts[i].count; j++)
            if (parameter_is_mentioned(texts[i].items[j], parameter))
                return true;
    return false;
}

/* These are valid, but more often a slip that would give a verdict on the wrong thing. */
static void warn_of_slips(const struct planner *p)
{
    static const char *const shells[] = {"sh", "bash", "dash", "zsh", "fish", "none", "default"};
    for (size_t i = 0; p->args->shell && p->loads.count > 1 && i < COUNT_OF(shells); i++)
        if (strcmp(basename(p->loads.items[0]), shells[i]) == 0)
            warning(&console_warnings,
                    "--shell takes no value, so '%.600s' is measured as a command; "
                    "to choose a shell, use -S",
                    p->loads.items[0]);
    for (size_t i = 0; i < p->parameter_count - (p->args->revisions.count > 0); i++)
        if (!is_used(p, p->parameters[i].name))
            warning(&console_warnings, "no command has {%.600s}, so its values change nothing",
                    p->parameters[i].name);
}

int bench_plan_make(struct bench_plan *plan, const struct bench_args *args, struct words operands)
{
    struct planner p = {
        .args = args, .plan = plan, .loads = operands.count ? operands : args->loads};
    p.form_count = p.loads.count == 1 && args->serves.count ? args->serves.count : p.loads.count;
    if (!read_parameters(&p))
        return p.err.status == WHET_MALFORMED ? command_misused(&bench_command, "%s", p.err.message)
                                              : console_fail(&p.err);
    int status = check_counts(&p);
    if (status != EXIT_SUCCESS)
        return status;
    plan->commands = arena_new(&plan->arena, struct bench_command, plan->count, &p.err);
    bool ok = plan->commands && choose_shell(&p);
    for (; ok && p.index < plan->count; p.index++)
        ok = make_command(&p, &plan->commands[p.index]);
    if (p.refusal.status != WHET_OK)
        return command_misused(&bench_command, "%s%s", p.refusal.message,
                               p.refusal.status == WHET_UNSUPPORTED ? "; add --shell, or quote it"
                                                                    : "");
    if (!ok)
        return console_fail(&p.err);
    warn_of_slips(&p);
    return EXIT_SUCCESS;
}

static const char *build_line(const struct bench_command *command)
{
    const char *line = "";
    for (char *const *word = command->build; word && *word; word++)
        line = *word;
    return line;
}

/* Commands share a checkout only if they build it alike. */
int bench_plan_check_out(struct bench_plan *plan, const struct bench_args *args)
{
    whet_error err;
    if (!args->revisions.count)
        return EXIT_SUCCESS;
    if (!revisions_open(&plan->revisions, &console_warnings, &err))
        return console_fail(&err);
    size_t per_revision = plan->count / args->revisions.count;
    for (size_t i = 0; i < plan->count; i++) {
        struct bench_command *command = &plan->commands[i];
        for (size_t other = i - i % per_revision; !command->folder && other < i; other++)
            if (strcmp(build_line(&plan->commands[other]), build_line(command)) == 0)
                command->folder = plan->commands[other].folder;
        if (i < per_revision && revisions_is_original(&plan->revisions, command->argv[0]))
            warning(&console_warnings,
                    "every revision runs your work tree's %.600s; a relative path runs its own",
                    command->argv[0]);
        const char *revision = args->revisions.items[i / per_revision];
        if (!command->folder &&
            !(command->folder = revisions_check_out(&plan->revisions, revision, &err)))
            return console_fail(&err);
    }
    return EXIT_SUCCESS;
}

void bench_plan_free(struct bench_plan *plan)
{
    revisions_close(&plan->revisions);
    arena_free(&plan->arena);
}
