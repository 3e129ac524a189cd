#!/bin/bash
for list in n1,n2,n3,n5 n08,n09,n10 n3,n1,n2 a1,b1,b2,login n1,n1; do
  echo "$list: $(scontrol show hostlist "$list") $(scontrol show hostlistsorted "$list")"
done
