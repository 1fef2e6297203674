#include "advise/workshop.h"

#include "advise/records.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

ww_status workshop_open(Workshop *workshop, ww_error *error) {
    *workshop = (Workshop){0};
    char *folder = arena_alloc(&workshop->arena, PATH_MAX, 1);
    ww_status status =
        folder ? folder_create_temporary(folder, PATH_MAX, error) : error_no_memory(error);
    workshop->folder = status == WW_OK ? folder : NULL;
    return status;
}

void workshop_close(Workshop *workshop) {
    if (workshop->folder)
        folder_remove(workshop->folder);
    arena_free(&workshop->arena);
}

char *workshop_text(Workshop *workshop, const char *format, ...) {
    static char nothing[1];
    va_list arguments;
    char *text, *kept = NULL;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) >= 0) {
        kept = arena_strndup(&workshop->arena, text, strlen(text));
        free(text);
    }
    va_end(arguments);
    workshop->out_of_memory |= !kept;
    return kept ? kept : nothing;
}

char *workshop_path(Workshop *workshop, const char *name) {
    return workshop_text(workshop, "%s/%s", workshop->folder, name);
}

char *workshop_installed(Workshop *workshop, const char *relative, ww_error *error) {
    char *path = file_installed_path(relative);
    char *kept = path ? workshop_text(workshop, "%s", path) : NULL;
    if (!path)
        error_record(error, WW_ERROR_SYSTEM, "this installation lacks %s", relative);
    free(path);
    return kept;
}

void words_add_all(Workshop *workshop, Words *words, const char *const *more) {
    if (!words->items)
        words->items = arena_alloc(&workshop->arena, MAX_COMMAND_WORDS + 1, sizeof *words->items);
    for (; more && *more && words->items && words->count < MAX_COMMAND_WORDS; more++)
        words->items[words->count++] = *more;
    workshop->out_of_memory |= !words->items;
}

static int spawn(const Command *command, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGINT);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    const char *files[] = {[STDOUT_FILENO] = command->output, [STDERR_FILENO] = command->errors};
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (files[stream])
            posix_spawn_file_actions_addopen(&actions, stream, files[stream],
                                             O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (command->output_to_errors)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (command->input)
        posix_spawn_file_actions_adddup2(&actions, command->input, STDIN_FILENO);
    if (command->folder)
        posix_spawn_file_actions_addchdir_np(&actions, command->folder);
    if (command->records)
        setenv(RECORDS_VARIABLE, command->records, 1);
    int failure = posix_spawnp(child, command->program ? command->program : command->words.items[0],
                               &actions, &attributes, (char **)command->words.items, environ);
    unsetenv(RECORDS_VARIABLE);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* An interrupt ends the child, and then this process by way of an error, with its files removed. */
ww_status workshop_run(Workshop *workshop, const Command *command, Outcome *outcome,
                       ww_error *error) {
    if (workshop->out_of_memory)
        return error_no_memory(error);
    if (command->words.count == MAX_COMMAND_WORDS)
        return error_set(error, WW_ERROR_INPUT, "a command has over %d words", MAX_COMMAND_WORDS);
    pid_t child;
    int status = 0;
    struct rusage usage = {0};
    fflush(NULL);
    void (*on_interrupt)(int) = signal(SIGINT, SIG_IGN);
    int failure = spawn(command, &child);
    while (!failure && wait4(child, &status, 0, &usage) < 0 && errno == EINTR)
        continue;
    signal(SIGINT, on_interrupt);
    *outcome = (Outcome){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 1,
        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                       1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec),
        .ended = clock_real_seconds(),
    };
    if (failure)
        return error_set(error, WW_ERROR_SYSTEM, "cannot run %s: %s", command->words.items[0],
                         strerror(failure));
    return outcome->signal == SIGINT ? error_set(error, WW_ERROR_SYSTEM, "interrupted") : WW_OK;
}

ww_status workshop_run_tool(Workshop *workshop, const Command *command, const char *what,
                            ww_error *error) {
    Outcome outcome;
    ww_status status = workshop_run(workshop, command, &outcome, error);
    return status == WW_OK && outcome.status ? error_set(error, WW_ERROR_INPUT, "%s failed", what)
                                             : status;
}

ww_status workshop_write(const char *path, const void *bytes, size_t size, ww_error *error) {
    FILE *file = fopen(path, "w");
    bool is_written = file && fwrite(bytes, 1, size, file) == size;
    if (!file || fclose(file) || !is_written)
        return error_set(error, WW_ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
    return WW_OK;
}
