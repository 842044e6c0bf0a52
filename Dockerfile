# `make image` gives the same image with no container engine, except that its
# root certificates come from a Go module and not from the build stage.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$VERSION" -o /restamp ./cmd/restamp

# restamp writes no file and needs only the public roots, for notifications over HTTPS.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /restamp /restamp
USER 65532:65532
ENTRYPOINT ["/restamp"]
