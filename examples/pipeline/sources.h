/* Where frames come from: files, and cameras that send over loopback. */
#ifndef PIPELINE_SOURCES_H
#define PIPELINE_SOURCES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { PIXELS = 1024 * 512, FRAME_BYTES = PIXELS * sizeof(uint16_t), CAMERA_FRAMES = 16 };

/* A file, or else a connection. */
typedef struct {
    FILE *file;
    int socket;
} Source;

/* These exit on failure. */
Source source_open_file(const char *path);
/* Starts a thread that plays the camera. */
Source source_open_camera(void);

/* False when no whole frame is left; the source is then closed. */
bool source_read(const Source *source, uint16_t *frame);

#endif
