"""Ways to find the points that the checker judges. A mistake here can lose a proof, but cannot make a false one."""
