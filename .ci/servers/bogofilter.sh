# A bogofilter word list in $SCRATCH/bogofilter, trained on two groups of the corpus.
packages+=(bogofilter)

start_bogofilter() {
  printf '%s\n' "$CORPUS"/easy-ham-1/*.txt | bogofilter -C -d "$1" -n -b
  printf '%s\n' "$CORPUS"/spam-1/*.txt | bogofilter -C -d "$1" -s -b
}
