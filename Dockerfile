FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH VERSION=dev
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -tags disable_grpc_modules -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/icefork ./cmd/icefork \
    && mkdir -p /out/data && mkdir -m 1777 /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/ /
USER 65532:65532
# On this address the server starts only with authentication, and with TLS or --insecure-no-tls.
ENV ICEFORK_LISTEN=0.0.0.0:8181 ICEFORK_DATA_DIR=/data HOME=/data PATH=/
VOLUME /data
EXPOSE 8181
ENTRYPOINT ["/icefork"]
CMD ["serve"]
