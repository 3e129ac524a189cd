#!/bin/bash
wc -c
srun wc -c
