name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      version: ${{ steps.check.outputs.version }}
      registry: ${{ steps.check.outputs.registry }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: check
        name: Check that the tag, Cargo.toml and Chart.yaml agree
        run: |
          version=${GITHUB_REF_NAME#v}
          expect() { grep -qxF "$2" "$1" || { echo "::error file=$1::The tag needs the line: $2"; exit 1; }; }
          expect Cargo.toml "version = \"$version\""
          expect deploy/chart/Chart.yaml "version: $version"
          expect deploy/chart/Chart.yaml "appVersion: $version"
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"

  cli:
    needs: version
    strategy:
      matrix:
        include:
          # An older Ubuntu, so that the binary runs with an older glibc.
          - {platform: linux-amd64, runner: ubuntu-22.04}
          - {platform: linux-arm64, runner: ubuntu-22.04-arm}
          - {platform: darwin-amd64, runner: macos-15-intel}
          - {platform: darwin-arm64, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        env:
          RUSTUP_TOOLCHAIN: "1.95"
          ARCHIVE: muster-${{ needs.version.outputs.version }}-${{ matrix.platform }}.tar.gz
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo build --release --locked
          target/release/muster --help
          tar -czf "$ARCHIVE" LICENSE -C target/release muster
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: muster-*.tar.gz
          if-no-files-found: error

  # Each architecture builds on its own runner, as compiling under emulation is many times slower.
  image:
    needs: version
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.version.outputs.registry }}/muster:${{ needs.version.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          docker build --tag "$IMAGE" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm --read-only "$IMAGE" --help
      - name: Push
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$IMAGE"

  publish:
    needs: [version, cli, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ needs.version.outputs.version }}
      REGISTRY: ${{ needs.version.outputs.registry }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Log in
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - name: Publish the image
        run: |
          image=$REGISTRY/muster:$VERSION
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      # The chart's default has no digest, which would silently override a user's image.tag.
      - name: Publish the chart
        run: |
          yq --inplace '.image.repository = strenv(REGISTRY) + "/muster"' deploy/chart/values.yaml
          helm package deploy/chart --destination dist
          helm push "dist/muster-$VERSION.tgz" "oci://$REGISTRY/charts"
      - name: Publish the manifests and the CLI
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          digest=$(docker buildx imagetools inspect "$REGISTRY/muster:$VERSION" --format '{{json .Manifest}}' | jq -r .digest)
          deploy/generate --into dist --set "image.digest=$digest"
          cp deploy/fallback-scheduler.yaml dist
          (cd dist && sha256sum -- *) >SHA256SUMS
          flags=(--verify-tag --generate-notes)
          if [[ $VERSION == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/* SHA256SUMS
