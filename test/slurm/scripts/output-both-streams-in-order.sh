#!/bin/bash
echo one
echo two >&2
srun echo three
srun bash -c 'echo four >&2'
echo five
