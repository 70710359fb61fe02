echo "$1 $3" >> starts
for step in 1 2 3; do
  [ -e "$2/f$step.json" ] && continue
  if [ "$3$step" = new2 ]; then echo 2; else echo 1; fi > "$2/f$step.json"
  sleep 0.1
done
if [ -e hang ] && [ "$1" = q ]; then sleep 9; fi
