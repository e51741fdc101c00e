// Package metrics reports a running match to Prometheus: tick and stage times, connections,
// bytes, ping, loss, backlog and input loss.
//
// The game's goroutine feeds a [Match], and any goroutine may scrape it. A scrape never
// touches the server or holds up a tick. docs/network.md lists the metrics.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/quicnet"
)

// Match holds the metrics of one server. It is a prometheus.Collector: register it
// when the match starts, and unregister it when the match ends.
type Match struct {
	all []prometheus.Collector

	tick   prometheus.Histogram
	stages [observe.StageDone]prometheus.Observer

	objects, connections prometheus.Gauge
	updates, limited     prometheus.Counter
	ping, loss, backlog  prometheus.Histogram

	bytes, packets, dropped                          twoWay
	inputSteps, inputsLost, inputsDropped, idleSteps total

	// The game's goroutine owns these.
	tickStart, stageStart time.Time
	sampled               time.Time
}

// sampleEvery is how often each connection adds to the histograms of ping, loss and backlog.
const sampleEvery = time.Second

// New returns the metrics of a match, each of which has its name in the label "match".
func New(match string) *Match {
	m := new(Match)
	b := builder{labels: prometheus.Labels{"match": match}}

	seconds := prometheus.ExponentialBuckets(10e-6, 2, 15)
	m.tick = b.histogram("tick_seconds", "Time of the five stages of one tick.", seconds)
	stages := b.histograms("stage_seconds", "Time of one stage of one tick.", "stage", seconds)
	for stage := range observe.StageDone {
		m.stages[stage] = stages.WithLabelValues(stage.String())
	}

	m.objects = b.gauge("objects", "Objects alive on the server.")
	m.connections = b.gauge("connections", "Open connections.")
	m.updates = b.counter("updates_total", "Object updates sent, summed over connections.")
	m.limited = b.counter("limited_total", "Ticks in which a budget held something back, summed over connections.")

	m.ping = b.histogram("ping_seconds", "Round trip of each connection, sampled once a second.",
		[]float64{0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.15, 0.2, 0.3, 0.5, 1})
	m.loss = b.histogram("loss_ratio", "Share of its recent packets that each connection lost, sampled once a second.",
		[]float64{0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5})
	m.backlog = b.histogram("backlog_objects",
		"Objects that wait to be sent to each connection, sampled once a second.",
		append([]float64{0}, prometheus.ExponentialBuckets(1, 4, 9)...))

	m.bytes = b.twoWay("bytes_total", "UDP payload bytes, with all that the transport adds.")
	m.packets = b.twoWay("packets_total", "UDP packets, or WebSocket messages.")
	m.dropped = b.twoWay("dropped_packets_total", "The engine's packets that the transport dropped.")

	m.inputSteps.Counter = b.counter("input_steps_total", "Steps of predicted objects.")
	m.inputsLost.Counter = b.counter("inputs_lost_total", "Inputs of which no copy arrived.")
	m.inputsDropped.Counter = b.counter("inputs_dropped_total", "Inputs that came too far ahead of the server.")
	m.idleSteps.Counter = b.counter("input_idle_steps_total", "Steps run with no input, for silent clients.")

	m.all = b.all
	return m
}

// OnStage times the tick. Give it to replication.ServerOptions.OnStage.
func (m *Match) OnStage(stage observe.Stage) {
	now := time.Now()
	if stage == observe.StageFilter {
		m.tickStart = now
	} else {
		m.stages[stage-1].Observe(now.Sub(m.stageStart).Seconds())
	}
	if stage == observe.StageDone {
		m.tick.Observe(now.Sub(m.tickStart).Seconds())
	}
	m.stageStart = now
}

// Observe reads the server. Call it once after each tick, on the game's goroutine, with the Stats of
// the listener and of the predict.Server. A game that lacks either passes the zero value.
func (m *Match) Observe(server *replication.Server, traffic quicnet.Stats, inputs predict.ServerStats) {
	stats := server.Stats()
	m.objects.Set(float64(stats.Objects))
	m.updates.Add(float64(stats.Updates))
	m.limited.Add(float64(stats.Limited))
	m.observeConnections(server)

	m.bytes.set(traffic.BytesSent, traffic.BytesReceived)
	m.packets.set(traffic.PacketsSent, traffic.PacketsReceived)
	m.dropped.set(traffic.Dropped, traffic.DroppedReceived)

	m.inputSteps.set(inputs.Steps)
	m.inputsLost.set(inputs.Lost)
	m.inputsDropped.set(inputs.Dropped)
	m.idleSteps.set(inputs.Idle)
}

func (m *Match) observeConnections(server *replication.Server) {
	due := time.Since(m.sampled) >= sampleEvery
	if due {
		m.sampled = time.Now()
	}
	open := 0
	for conn := range server.Conns() {
		open++
		if !due {
			continue
		}
		stats, err := server.ConnStats(conn)
		if err == nil && stats.Ready {
			m.ping.Observe(stats.RTT.Seconds())
			m.loss.Observe(stats.Loss)
			m.backlog.Observe(float64(stats.Backlog))
		}
	}
	m.connections.Set(float64(open))
}

// Describe is part of prometheus.Collector.
func (m *Match) Describe(descriptions chan<- *prometheus.Desc) {
	for _, c := range m.all {
		c.Describe(descriptions)
	}
}

// Collect is part of prometheus.Collector.
func (m *Match) Collect(values chan<- prometheus.Metric) {
	for _, c := range m.all {
		c.Collect(values)
	}
}
