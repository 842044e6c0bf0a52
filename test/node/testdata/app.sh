# The app notes its variables and its files as it starts, and serves that note. It cannot start on the value "bad".
set -e
mkdir -p /www
{
	env | grep ^APP_ || true
	for file in /config/*/*; do
		[ ! -f "$file" ] || echo "$file=$(cat "$file")"
	done
} >/www/config
if grep -q =bad$ /www/config; then
	exit 1
fi
# As process 1, the server could not be ended from inside the container.
httpd -f -p 8080 -h /www &
echo $! >/pid
wait
