name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # The node's disk is made from the packages of Debian 12.
      image: golang:1.26-bookworm
      # The tests make user and network namespaces.
      options: --privileged
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # The upgrade test builds the last release from its commit.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - run: make test-packaging

  publish:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
      # For signing without a key.
      id-token: write
    env:
      VERSION: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: stable
          cache: false
      - uses: sigstore/cosign-installer@v4.1.2
      - name: Pack the release, and push the image and the chart
        id: push
        shell: bash
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          repository="ghcr.io/${GITHUB_REPOSITORY,,}"
          make dist IMAGE="$repository" PLUGIN_PLATFORMS="darwin/amd64 darwin/arm64" \
            DOWNLOADS="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$VERSION"
          image=$(make image IMAGE="$repository" | tee /dev/stderr | grep -o 'sha256:[0-9a-f]*$')
          chart=$(.cache/bin/helm push dist/restamp-*.tgz "oci://$repository/charts" 2>&1 | tee /dev/stderr | grep -o 'sha256:[0-9a-f]*$')
          printf '%s\n' "image=$repository@$image" "chart=$repository/charts/restamp@$chart" >>"$GITHUB_OUTPUT"
      - uses: anchore/sbom-action@v0.24.0
        with:
          image: ${{ steps.push.outputs.image }}
          format: spdx-json
          output-file: dist/restamp.spdx.json
          upload-artifact: false
          upload-release-assets: false
      - name: Sign the image, the chart and the checksums
        env:
          PUSHED_IMAGE: ${{ steps.push.outputs.image }}
          PUSHED_CHART: ${{ steps.push.outputs.chart }}
        run: |
          cosign sign --yes "$PUSHED_IMAGE" "$PUSHED_CHART"
          cosign attest --yes --type spdxjson --predicate dist/restamp.spdx.json "$PUSHED_IMAGE"
          cosign sign-blob --yes --bundle dist/SHA256SUMS.sigstore.json dist/SHA256SUMS
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          prerelease=false
          if [[ $VERSION == *-* ]]; then prerelease=true; fi
          gh release create "$VERSION" dist/* --verify-tag --generate-notes --prerelease="$prerelease"
