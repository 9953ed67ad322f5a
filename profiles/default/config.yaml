# The records under results/provenance/ decide what is out of date; see docs/running.md.
rerun-triggers: [mtime]
# Files are written whole, and a lock that dies with its run guards each results folder.
rerun-incomplete: true
nolock: true
# Both are faster, and change no result.
scheduler: greedy
force-use-threads: true
