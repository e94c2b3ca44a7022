/* Ready tasks, by priority and then by arrival, with the work that waits ahead of any priority. */
#include "schedulers/queue.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

static double subtree_seconds(const struct queue_link *link)
{
    return link ? link->subtree_seconds : 0;
}

static struct queue_link *summed(struct queue_link *link)
{
    link->subtree_seconds = subtree_seconds(link->left) + link->seconds + subtree_seconds(link->right);
    return link;
}

/* The treap's heap order: a hash, so that the tree is balanced and the same in every run. */
static uint64_t rank(const struct queue_link *link)
{
    const uint64_t mixed = link->arrival * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ (mixed >> 32)) * UINT64_C(0xd6e8feb86659fd93);
}

static bool precedes(const struct queue_link *a, const struct queue_link *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->arrival < b->arrival;
}

/* Also leaves the new link's neighbours in its `previous` and `next`. */
static struct queue_link *insert_below(struct queue_link *top, struct queue_link *link)
{
    if (!top)
        return summed(link);
    const bool goes_left = precedes(link, top);
    *(goes_left ? &link->next : &link->previous) = top;
    struct queue_link **branch = goes_left ? &top->left : &top->right;
    struct queue_link *child = *branch = insert_below(*branch, link);
    if (rank(child) <= rank(top))
        return summed(top);

    struct queue_link **inner = goes_left ? &child->right : &child->left;
    *branch = *inner;
    *inner = summed(top);
    return summed(child);
}

static struct queue_link *merge(struct queue_link *left, struct queue_link *right)
{
    if (!left || !right)
        return left ? left : right;
    if (rank(left) > rank(right)) {
        left->right = merge(left->right, right);
        return summed(left);
    }
    right->left = merge(left, right->left);
    return summed(right);
}

static struct queue_link *remove_below(struct queue_link *top, const struct queue_link *link)
{
    if (top == link)
        return merge(top->left, top->right);
    struct queue_link **branch = precedes(link, top) ? &top->left : &top->right;
    *branch = remove_below(*branch, link);
    return summed(top);
}

static void add_to_treap(struct queue *queue, struct queue_link *link)
{
    struct queue_link *previous = link->previous, *next = link->next;
    link->previous = link->next = link->left = link->right = NULL;
    queue->root = insert_below(queue->root, link);
    if (previous || next) { /* it is in the list already */
        link->previous = previous;
        link->next = next;
    }
}

void queue_insert(struct queue *queue, struct queue_link *link)
{
    link->previous = link->next = NULL;
    link->arrival = ++queue->arrivals;
    if (!queue->root && queue->last && queue->last->priority != link->priority)
        for (struct queue_link *old = queue->first; old; old = old->next)
            add_to_treap(queue, old);
    if (queue->root) {
        add_to_treap(queue, link);
    } else {
        link->previous = queue->last;
        queue->list_seconds = (queue->count ? queue->list_seconds : 0) + link->seconds;
    }
    *(link->previous ? &link->previous->next : &queue->first) = link;
    *(link->next ? &link->next->previous : &queue->last) = link;
    queue->count++;
}

void queue_remove(struct queue *queue, struct queue_link *link)
{
    if (queue->root)
        queue->root = remove_below(queue->root, link);
    else
        queue->list_seconds -= link->seconds;
    *(link->previous ? &link->previous->next : &queue->first) = link->next;
    *(link->next ? &link->next->previous : &queue->last) = link->previous;
    queue->count--;
}

double queue_seconds(const struct queue *queue)
{
    return queue->root ? queue->root->subtree_seconds : queue->count ? fmax(0, queue->list_seconds) : 0;
}

double queue_seconds_ahead(const struct queue *queue, int priority)
{
    if (!queue->root)
        return queue->first && queue->first->priority >= priority ? queue_seconds(queue) : 0;
    double seconds = 0;
    for (const struct queue_link *link = queue->root; link;) {
        const bool is_ahead = link->priority >= priority;
        if (is_ahead)
            seconds += subtree_seconds(link->left) + link->seconds;
        link = is_ahead ? link->right : link->left;
    }
    return seconds;
}

static void refresh_below(struct queue_link *top)
{
    if (!top)
        return;
    refresh_below(top->left);
    refresh_below(top->right);
    summed(top);
}

void queue_refresh(struct queue *queue)
{
    refresh_below(queue->root);
    queue->list_seconds = 0;
    for (const struct queue_link *link = queue->first; link; link = link->next)
        queue->list_seconds += link->seconds;
}
