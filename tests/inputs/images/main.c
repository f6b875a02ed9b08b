// images all|jpeg ROUNDS OUT.jpg: paints a picture, then encodes, decodes and resizes it, or only encodes it.
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { width = 1024, height = 768, channels = 3 };

typedef struct {
  unsigned char *bytes;
  int size;
} Buffer;

static void append(void *context, void *data, int size) {
  Buffer *buffer = context;
  memcpy(buffer->bytes + buffer->size, data, size);
  buffer->size += size;
}

// Gradients, edges and a little grain, as in a photograph.
static void paint(unsigned char *pixels) {
  unsigned grain = 1;
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      grain = grain * 1664525 + 1013904223;
      const int ring = ((x - 400) * (x - 400) + (y - 300) * (y - 300)) / 9000 % 2 * 40;
      unsigned char *pixel = pixels + (y * width + x) * channels;
      pixel[0] = x / 6 + ring + (grain >> 30);
      pixel[1] = y / 4 + ring + (grain >> 30);
      pixel[2] = (x + y) / 9 + (grain >> 30);
    }
}

static unsigned checksum(const unsigned char *bytes, int size) {
  unsigned sum = 0;
  for (int at = 0; at < size; at += 61)
    sum = sum * 31 + bytes[at];
  return sum;
}

static unsigned decodeAndResize(const Buffer *encoded, int newWidth, int newHeight) {
  int w, h, n;
  unsigned char *decoded = stbi_load_from_memory(encoded->bytes, encoded->size, &w, &h, &n, channels);
  unsigned char *resized = malloc(newWidth * newHeight * channels);
  if (!decoded || !stbir_resize_uint8(decoded, w, h, 0, resized, newWidth, newHeight, 0, channels))
    exit(1);
  const unsigned sum = checksum(resized, newWidth * newHeight * channels);
  free(resized);
  stbi_image_free(decoded);
  return sum;
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  unsigned char *pixels = malloc(width * height * channels);
  Buffer encoded = {malloc(2 * width * height * channels), 0};
  paint(pixels);
  for (int round = 0; round < atoi(argv[2]); round++) {
    encoded.size = 0;
    stbi_write_jpg_to_func(append, &encoded, width, height, channels, pixels, 90);
    printf("%d bytes of JPEG, %08x\n", encoded.size, checksum(encoded.bytes, encoded.size));
    if (strcmp(argv[1], "jpeg") == 0)
      continue;
    printf("smaller: %08x\n", decodeAndResize(&encoded, 640, 480));
    encoded.size = 0;
    stbi_write_png_to_func(append, &encoded, width, height / 4, channels, pixels, 0);
    printf("%d bytes of PNG, larger: %08x\n", encoded.size, decodeAndResize(&encoded, 1500, 400));
  }
  return !stbi_write_jpg(argv[3], width, height, channels, pixels, 90);
}
