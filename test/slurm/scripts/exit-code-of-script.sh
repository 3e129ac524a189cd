#!/bin/bash
srun true
exit 42
