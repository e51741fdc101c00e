package metrics_test

import (
	"bufio"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/metrics"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/quicnet"
)

func Example() {
	registry := prometheus.NewRegistry()
	site := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	defer site.Close()

	match := metrics.New("yard")
	registry.MustRegister(match)
	defer registry.Unregister(match)
	server, _ := replication.NewServer(new(replication.Registry), replication.ServerOptions{OnStage: match.OnStage})
	_, _ = server.Connect(replication.ConnOptions{})
	for range 3 {
		server.Tick()
		// A game passes listener.Stats() and inputs.Stats().
		match.Observe(server, quicnet.Stats{}, predict.ServerStats{})
	}

	response, err := http.Get(site.URL)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		name, _, _ := strings.Cut(lines.Text(), "{")
		if name == "replication_connections" || name == "replication_tick_seconds_count" {
			fmt.Println(lines.Text())
		}
	}
	// Output:
	// replication_connections{match="yard"} 1
	// replication_tick_seconds_count{match="yard"} 3
}
