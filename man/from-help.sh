#!/usr/bin/env bash
# Prints the man page of the given yoke command, made of its own --help texts.
set -euo pipefail
yoke=$1
version=$("$yoke" --version)
commands=$("$yoke" --help | sed -En 's/^  ([a-z]+( [a-z]+)?) +[A-Z].*/\1/p')

# The usage line, the example, each option, and plain text.
as_roff() {
    sed -E -e 's/\\/\\e/g; s/-/\\-/g; /^$/d' -e 't escaped' -e ':escaped' \
        -e 's/^usage: (.*)/.B \1\n.PP/; t' \
        -e 's/^example: (.*)/.PP\nExample:\n.EX\n\\\&\1\n.EE/; t' \
        -e 's/^ +((\\-., )?\\-\\-[^ ]+( [^ a-z][^ ]*| [^ ]+\|[^ ]+)?) +(.*)/.TP\n.B \1\n\\\&\4/; t' \
        -e 's/^/\\\&/'
}

cat <<PAGE
.TH YOKE 1 "" "$version"
.nh
.ad l
.SH NAME
yoke \- put CPUs and GPUs to work on the same job
.SH SYNOPSIS
.B yoke
.I COMMAND
.RI [ OPTIONS ]
.SH COMMANDS
PAGE
while read -ra command; do
    echo ".SS ${command[*]}"
    "$yoke" "${command[@]}" --help | as_roff
done <<<"$commands"
cat <<PAGE
.SH ENVIRONMENT
.TP
.B STARPU_SCHED
The scheduling policy: hybrid\-alpha, hybrid\-tabu, hybrid\-fuse, or one of StarPU's.
.SH EXIT STATUS
0 for success, 1 for a numerical failure, 2 for bad input or usage, and 3 if memory, a disk or a device failed.
.SH SEE ALSO
The manual and the examples, in $2.
PAGE
