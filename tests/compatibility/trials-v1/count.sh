[ "$1" -gt 0 ] || { echo "no words" >&2; exit 3; }
echo "{\"text_bytes\": $(($1 * ${#WORD}))}" > "$2/metrics.json"
