// The distance between each pair of points.
// args: points=96 dimensions=48
#include <math.h>

void all_distances(const float *point, float *distance, int points, int dimensions) {
  for (int from = 0; from < points; from++)
    for (int to = 0; to < points; to++) {
      float squares = 0;
      for (int axis = 0; axis < dimensions; axis++) {
        const float gap = point[from * dimensions + axis] - point[to * dimensions + axis];
        squares += gap * gap;
      }
      distance[from * points + to] = sqrtf(squares);
    }
}
