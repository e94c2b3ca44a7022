/* Ready tasks, by priority and then by arrival, with the work that waits ahead of any priority. */
#ifndef YOKE_SCHEDULERS_QUEUE_H
#define YOKE_SCHEDULERS_QUEUE_H

#include <stdint.h>

/* A list for walking. Once priorities differ, a treap over the same links keeps operations logarithmic. */
struct queue_link {
    int priority;
    double seconds; /* while queued, change it only just before queue_refresh */
    struct queue_link *previous, *next;

    uint64_t arrival;
    double subtree_seconds;
    struct queue_link *left, *right;
};

struct queue {
    struct queue_link *first, *last, *root;
    int64_t count;
    uint64_t arrivals;
    double list_seconds; /* the sum, while there is no treap */
};

void queue_insert(struct queue *queue, struct queue_link *link);
void queue_remove(struct queue *queue, struct queue_link *link);

double queue_seconds(const struct queue *queue);

/* The work that a new task of this priority would wait for. */
double queue_seconds_ahead(const struct queue *queue, int priority);

/* Adds the sums up again. */
void queue_refresh(struct queue *queue);

#endif
