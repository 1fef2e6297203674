#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t child_start_as(const char *program, const char *const *command, int orphan_signal,
                     ChildSetup *setup, const void *context) {
    /* The child writes why it failed; a successful exec closes the pipe. */
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return 0;
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the status would be lost */
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, orphan_signal);
        if (getppid() == parent && setup(context))
            execvp(program, (char *const *)command);
        _exit(write(report[1], &errno, sizeof errno) < 0);
    }
    int cause = child < 0 ? errno : 0;
    close(report[1]);
    if (child > 0 && TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof cause)) > 0)
        child_wait(child);
    close(report[0]);
    errno = cause;
    return cause ? 0 : child;
}

pid_t child_start(const char *const *command, int orphan_signal, ChildSetup *setup,
                  const void *context) {
    return child_start_as(command[0], command, orphan_signal, setup, context);
}

int child_wait(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

bool child_silence(int stream) {
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    return nowhere >= 0 && dup2(nowhere, stream) >= 0;
}
