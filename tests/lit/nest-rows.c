// Rows from a table are tested one by one, but only if the nest is sure to read their pointers.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=outer_vectorize(4)' \
// RUN:   -looptune-hint='2=outer_vectorize(4)' -looptune-hint='4=outer_vectorize(4)' -looptune-hint='6=outer_vectorize(4)' \
// RUN:   -looptune-hint='8=outer_vectorize(4)' -looptune-hint='10=outer_vectorize(4)' -S 2>&1 | FileCheck %s
#define EACH(index) for (long index = 0; index == 0 || index < n; index++)

// CHECK: sometimes: no guard: it stores, and goes through a pointer that it loads
// CHECK: untilZero: no guard: it stores, and goes through a pointer that it loads
// CHECK: intoRows: no guard: it stores, and goes through a pointer that it loads
// CHECK: repoints: no guard: it may store to the table that it takes its rows from

// CHECK-LABEL: define {{.*}} @columnSums(
// CHECK: call {{.*}} @looptune.elements
// CHECK: load <4 x float>
void columnSums(float *out, float **rows, long n) { EACH(j) { float sum = 0; EACH(k) sum += rows[k][j]; out[j] = sum; } }
void sometimes(float *out, float **rows, const char *has, long n) { EACH(j) { float sum = 0; EACH(k) if (has[k]) sum += rows[k][j]; out[j] = sum; } }
void untilZero(float *out, float **rows, long n) { EACH(j) { float sum = 0; EACH(k) { if (rows[k][0] == 0) break; sum += rows[k][j]; } out[j] = sum; } }
void intoRows(float **rows, long n) { EACH(j) EACH(k) rows[k][j] *= 2; }
void repoints(float *out, float *(*rows)[2], long side, long n) { EACH(j) { float sum = 0; rows[j][side] = out; EACH(k) sum += rows[j][0][k]; out[j] = sum; } }

// The fields that it reads lie between those that it stores.
// CHECK-LABEL: define {{.*}} @pull(
// CHECK: fsub <4 x float>
struct Body { float place, force; };
void pull(struct Body *bodies, long n) { EACH(i) { float sum = 0; EACH(j) sum += bodies[j].place - bodies[i].place; bodies[i].force = sum; } }
