#!/bin/sh
# Packs a release into the folder OUT, with the helm on PATH. `make dist` calls it.
set -eu

if [ $# -lt 5 ]; then
	echo "usage: $0 OUT VERSION IMAGE DOWNLOADS OS/ARCH=BINARY..." >&2
	exit 2
fi
out=$1 version=$2 image=$3 downloads=$4
shift 4

# A chart's version must be SemVer, which an untagged commit's is not.
chart_version=${version#v}
echo "$chart_version" | grep -Eq '^[0-9]+\.[0-9]+\.[0-9]+(-|$)' || chart_version=0.0.0-dev-$version

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
files=$work/files
mkdir "$files"

krew=$files/restamp-krew.yaml
cat >"$krew" <<EOT
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: restamp
spec:
  version: v$chart_version
  homepage: ${downloads%/releases/*}
  shortDescription: See and steer rollouts for config changes
  description: |
    restamp rolls a workload when the ConfigMaps and Secrets that it consumes change.
    This plugin shows where each workload stands, waits for rollouts, and holds them.
  platforms:
EOT

for binary; do
	platform=$(echo "${binary%%=*}" | tr / -)
	mkdir "$work/$platform"
	cp "${binary#*=}" "$work/$platform/restamp"
	archive=restamp-$version-$platform.tar.gz
	tar --create --gzip --owner=0 --group=0 --numeric-owner \
		--file "$files/$archive" --directory "$work/$platform" restamp
	cat >>"$krew" <<EOT
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: $downloads/$archive
      sha256: $(sha256sum <"$files/$archive" | cut -d ' ' -f 1)
      bin: restamp
EOT
done

# The packed chart, and the YAML made from it, name this release's image.
cp -R "$(dirname "$0")/../manifests" "$work"
chart=$work/manifests/chart
sed -i -e "s|^version: .*|version: $chart_version|" -e "s|^appVersion: .*|appVersion: \"$version\"|" "$chart/Chart.yaml"
if [ -n "$image" ]; then
	sed -i -e '/^  # No image is published/d' -e "s|^  repository: .*|  repository: $image|" "$chart/values.yaml"
fi
helm package "$chart" --destination "$files" >/dev/null
"$work/manifests/generate.sh"
cat "$work/manifests/plain/namespace.yaml" "$work/manifests/plain/restamp.yaml" | sed '/^# Generated /d' >"$files/restamp.yaml"

(cd "$files" && sha256sum -- * >../SHA256SUMS)
mkdir -p "$out"
# An earlier version's files would otherwise be published with these.
rm -f "$out"/restamp-*.tar.gz "$out"/restamp-*.tgz
mv "$files"/* "$work/SHA256SUMS" "$out"
ls "$out"
