/* Temporary folders. */
#ifndef WW_BASE_FOLDER_H
#define WW_BASE_FOLDER_H

#include "base/error.h"

#include <stddef.h>

/* $TMPDIR, or the system's default. */
const char *folder_temporary_parent(void);

/* Makes a new private folder there. `path` gets its absolute path, or "" on failure. */
ww_status folder_create_temporary(char *path, size_t size, ww_error *error);

/* With all that it holds. Symbolic links are not followed. */
void folder_remove(const char *path);

#endif
