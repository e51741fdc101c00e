package main

import (
	"context"
	"crypto/tls"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/replbench/replbench/replication/quicnet"
	"github.com/replbench/replbench/replication/webnet"
)

//go:embed page/index.html page/*.js
var page embed.FS

// site is the host's HTTP server: the page, its WebSocket, and the metrics.
type site struct {
	origin  string
	server  *http.Server
	gateway *webnet.Gateway
}

// openSite starts the site, and the gateway through which its page joins the port's matches.
func (h host) openSite(ctx context.Context, port *quicnet.Port, certificate *tls.Config, pin string,
	matches []*match) (*site, error) {
	routes := http.NewServeMux()
	if err := addPage(ctx, routes); err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	for _, m := range matches {
		registry.MustRegister(m.metrics)
	}
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	listener, err := net.Listen("tcp", h.site)
	if err != nil {
		return nil, err
	}
	s := &site{origin: "http://" + listener.Addr().String()}
	ip := listener.Addr().(*net.TCPAddr).IP
	if ip.IsUnspecified() {
		_ = listener.Close()
		return nil, fmt.Errorf("the page's address %q has no host: give the one that players will type", h.site)
	}
	socket, err := h.openSocket(net.JoinHostPort(ip.String(), "0"))
	if err == nil {
		// The address as it was given, such as localhost:8080, is another origin than the one that it resolves to.
		name, _, _ := net.SplitHostPort(h.site)
		typed := "http://" + net.JoinHostPort(name, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
		options := webnet.ListenOptions{TLS: certificate, Socket: socket, Origins: []string{s.origin, typed}}
		s.gateway, err = webnet.Listen("", port, options)
	}
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	routes.Handle("GET /play", s.gateway)
	routes.HandleFunc("GET /server.json", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{
			"webTransport": "https://" + s.gateway.Addr().String(),
			"webSocket":    "ws://" + listener.Addr().String() + "/play",
			"pin":          pin,
			"timeout":      h.timeout.String(),
		})
	})
	s.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go s.server.Serve(listener) //nolint:errcheck // It returns once the site is closed.
	return s, nil
}

func (s *site) close() {
	_ = s.gateway.Close("the match is over")
	_ = s.server.Close()
}

// addPage serves the page, with the client compiled for it now. A real game would compile that ahead of time.
func addPage(ctx context.Context, routes *http.ServeMux) error {
	files, err := fs.Sub(page, "page")
	if err != nil {
		return err
	}
	routes.Handle("GET /", http.FileServerFS(files))

	fmt.Println("compiling the browser's client")
	client, err := compileClient(ctx)
	if err != nil {
		return fmt.Errorf("the page needs Go, and must be started inside the repository: %w", err)
	}
	routes.HandleFunc("GET /arena.wasm", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/wasm")
		_, _ = w.Write(client)
	})
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	routes.HandleFunc("GET /wasm_exec.js", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"))
	})
	return nil
}

func compileClient(ctx context.Context) ([]byte, error) {
	folder, err := os.MkdirTemp("", "arena")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "arena.wasm")
	const source = "github.com/replbench/replbench/examples/arena/browser"
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", file, source)
	build.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}
