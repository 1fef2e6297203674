#include "base/folder.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *folder_temporary_parent(void) {
    const char *named = getenv("TMPDIR");
    return named && *named ? named : P_tmpdir;
}

ww_status folder_create_temporary(char *path, size_t size, ww_error *error) {
    const char *parent = folder_temporary_parent();
    char absolute[PATH_MAX];
    if (realpath(parent, absolute)) {
        if (snprintf(path, size, "%s/warpwise-XXXXXX", absolute) >= (int)size)
            errno = ENAMETOOLONG;
        else if (mkdtemp(path))
            return WW_OK;
    }
    *path = '\0';
    return error_set(error, WW_ERROR_SYSTEM, "cannot make a folder in %s: %s", parent,
                     strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path) {
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
