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
exec httpd -f -p 8080 -h /www
