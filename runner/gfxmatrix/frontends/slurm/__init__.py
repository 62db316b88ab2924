"""`gfxmatrix run --slurm`: a job array for each kind of node, and in it a task for each cell.

The nodes must see the checkout, this Python and the reports folder under the same paths. Each task writes its
cell's folder as a local run would; this process only submits, follows, cancels and sums up.
"""
