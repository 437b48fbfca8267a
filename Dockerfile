FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked
# The binary and the libraries that it loads are all the code in the image: it has no shell and writes no file.
RUN install -D target/release/muster /image/muster \
    && ldd /image/muster | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory=/image

FROM scratch
COPY --from=build /image /
# For a Unified Fabric Manager with a public certificate.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
ENTRYPOINT ["/muster"]
