/*
 * A stand-in for a simulation. It runs steps that need every rank, can save and resume, and fails on request.
 * docs/sandbox.md lists its options.
 */
#include <getopt.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int steps = 10, sleep_ms = 100, save_seconds, fail_rank, fail_step, fail_code = 3;
static const char *checkpoint, *failure;
static int rank;
static volatile sig_atomic_t signals;

static void read_options(int argc, char **argv) {
  static const struct option options[] = {
      {"steps", 1, 0, 'n'}, {"sleep-ms", 1, 0, 'm'}, {"checkpoint", 1, 0, 'c'}, {"save-seconds", 1, 0, 'w'},
      {"fail", 1, 0, 'f'},  {"rank", 1, 0, 'r'},     {"step", 1, 0, 's'},       {"code", 1, 0, 'x'},
      {0}};
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
    switch (option) {
      case 'n': steps = atoi(optarg); break;
      case 'm': sleep_ms = atoi(optarg); break;
      case 'c': checkpoint = optarg; break;
      case 'w': save_seconds = atoi(optarg); break;
      case 'f': failure = optarg; break;
      case 'r': fail_rank = atoi(optarg); break;
      case 's': fail_step = atoi(optarg); break;
      case 'x': fail_code = atoi(optarg); break;
      default: exit(2);
    }
  }
}

static void count_signal(int number) { signals++; }

static void catch_signals(void) {
  if (!checkpoint) return;
  signal(SIGTERM, count_signal);
  signal(SIGUSR1, count_signal);
}

/* Sleeps for the whole time, even if a signal arrives. */
static void pause_ms(long ms) {
  struct timespec left = {ms / 1000, ms % 1000 * 1000000};
  while (nanosleep(&left, &left) != 0) {}
}

/* Sums over all ranks. A blocking MPI_Allreduce would spin, and a sandbox has more ranks than cores. */
static void sum_all(unsigned long *values, int count) {
  MPI_Request request;
  int is_done;
  MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_UNSIGNED_LONG, MPI_SUM, MPI_COMM_WORLD, &request);
  while (MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), !is_done) pause_ms(2);
}

static void fail(int step) {
  fprintf(stderr, "rank %d fails at step %d by %s\n", rank, step, failure);
  if (!strcmp(failure, "segv")) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
  else if (!strcmp(failure, "abort")) MPI_Abort(MPI_COMM_WORLD, fail_code);
  else if (!strcmp(failure, "exit")) exit(fail_code);
  else if (!strcmp(failure, "stop")) raise(SIGSTOP);
  else if (!strcmp(failure, "memory")) {
    /* It gives up at 2 GiB, so that it cannot exhaust a host that enforces no limit. */
    for (int mebibytes = 0; mebibytes < 2048; mebibytes++) {
      volatile char *block = malloc(1 << 20);
      for (int offset = 0; offset < 1 << 20; offset += 4096) block[offset] = 1;
    }
    exit(fail_code);
  } else exit(2);
}

static char *path_of(const char *format, unsigned long number) {
  static char path[4096];
  int length = snprintf(path, sizeof path - 64, "%s/", checkpoint);
  snprintf(path + length, 64, format, number, rank);
  return path;
}

static unsigned long read_number(const char *path, unsigned long fallback) {
  FILE *file = fopen(path, "r");
  if (file && fscanf(file, "%lu", &fallback) != 1) MPI_Abort(MPI_COMM_WORLD, 1);
  if (file) fclose(file);
  return fallback;
}

static void write_number(const char *path, unsigned long number) {
  char draft[4200];
  snprintf(draft, sizeof draft, "%s.new", path);
  FILE *file = fopen(draft, "w");
  if (file && fprintf(file, "%lu\n", number) > 0 && fclose(file) == 0 && rename(draft, path) == 0) return;
  perror(path);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Each rank saves its own state. The checkpoint counts only once all have, when rank 0 writes `latest`. */
static void save(int step, unsigned long state) {
  unsigned long nothing = 0;
  pause_ms(save_seconds * 1000L);
  write_number(path_of("step-%lu.rank-%d", step), state);
  sum_all(&nothing, 1);
  if (rank == 0) write_number(path_of("latest", 0), step);
  printf("rank %d saved step %d, signals %d\n", rank, step, (int)signals);
}

int main(int argc, char **argv) {
  read_options(argc, argv);
  setvbuf(stdout, NULL, _IOLBF, 0);
  catch_signals();
  MPI_Init(&argc, &argv);
  /* MPICH installs a handler of its own for SIGUSR1. */
  catch_signals();
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  int step = checkpoint ? read_number(path_of("latest", 0), 0) : 0;
  unsigned long state = step > 0 ? read_number(path_of("step-%lu.rank-%d", step), 0) : rank + 1;
  printf("rank %d starts at step %d\n", rank, step);
  for (;; step++) {
    if (failure && rank == fail_rank && step == fail_step) fail(step);
    unsigned long sums[] = {state, signals};
    sum_all(sums, 2);
    if (step >= steps) {
      if (rank == 0) printf("checksum %016lx after %d steps\n", sums[0], steps);
      break;
    }
    if (sums[1] > 0) {
      save(step, state);
      break;
    }
    state = (state ^ sums[0] >> 7) * 6364136223846793005UL + rank + step;
    pause_ms(sleep_ms);
  }
  MPI_Finalize();
  return 0;
}
