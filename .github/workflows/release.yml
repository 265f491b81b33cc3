# A tag such as v0.1.0 builds the program and its npm package for each platform, and drafts a release with them.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - name: The tag, the crate and the changelog name one version
        run: |
          version=${GITHUB_REF_NAME#v}
          test "$(cargo pkgid pi-reins | sed 's/.*[#@]//')" = "$version"
          grep "^## $version - [0-9]" CHANGELOG.md
      - run: .ci/run
      - run: scripts/try-installs

  build:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --release --locked
      - run: target/release/reins demo
      - name: Pack
        run: |
          mkdir dist
          tar -czf "dist/reins-${GITHUB_REF_NAME#v}-$(rustc --print host-tuple).tar.gz" LICENSE -C target/release reins
          scripts/pack-npm target/release/reins dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  draft:
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk '/^## / { entry++; next } entry == 1' CHANGELOG.md > notes.md
          (cd dist && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file notes.md dist/* SHA256SUMS
