/*
 * Tasks that compute and then meet, over and over. The files in the working directory make one of them go wrong:
 * with `slow`, task 5 computes ten times as long; while there is `lock`, task 9 waits for a semaphore that nobody posts; and with `receive`,
 * task 12 waits for a message that nobody sends.
 */
#include <mpi.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static int has(const char *name) { return access(name, F_OK) == 0; }

static void touch(const char *name) { fclose(fopen(name, "w")); }

static void compute(long rounds) {
  for (volatile long round = 0; round < rounds; round++) {}
}

int main(int count, char **arguments) {
  sem_t lock;
  sem_init(&lock, 0, 0);
  int task, word;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &task);
  MPI_Barrier(MPI_COMM_WORLD);
  if (task == 0) touch("began");
  for (;;) {
    compute(task == 5 && has("slow") ? 100000000 : 10000000);
    while (task == 9 && has("lock")) sem_timedwait(&lock, &(struct timespec){time(NULL) + 1, 0});
    if (task == 12 && has("receive")) {
      touch("receiving");
      MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}
