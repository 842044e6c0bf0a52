name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The upgrade test builds the last release from its commit.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - run: .ci/run
      - name: Allow the user namespace in which the image's files run
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-packaging

  publish:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Pack the release and push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          make dist image IMAGE="ghcr.io/${GITHUB_REPOSITORY,,}" PLUGIN_PLATFORMS="darwin/amd64 darwin/arm64" \
            DOWNLOADS="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$VERSION"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          prerelease=false
          if [[ $VERSION == *-* ]]; then prerelease=true; fi
          gh release create "$VERSION" dist/* --verify-tag --generate-notes --prerelease="$prerelease"
