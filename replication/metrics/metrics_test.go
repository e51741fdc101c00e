package metrics_test

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/quic-go/quic-go/testutils/simnet"

	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/metrics"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/netsim"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/predict"
	"github.com/replbench/replbench/replication/quicnet"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scrape returns each metric by its name and its first label's value. A histogram gives its mean.
func scrape(t *testing.T, registry *prometheus.Registry) map[string]float64 {
	families, err := registry.Gather()
	if err != nil {
		t.Error(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := family.GetName()
			for _, label := range m.GetLabel() {
				if label.GetName() != "match" {
					name += " " + label.GetValue()
				}
			}
			values[name] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
			if h := m.GetHistogram(); h != nil {
				values[name] = h.GetSampleSum() / float64(h.GetSampleCount())
			}
		}
	}
	return values
}

func TestAMatchUnderLossIsScrapedWhileItRuns(t *testing.T) {
	type pawn struct {
		predict.Stamp
		X int32
	}
	type input struct{ Move int8 }
	step := func(_ *predict.Frame, p *pawn, in input) { p.X += int32(in.Move) }

	synctest.Test(t, func(t *testing.T) {
		var schema replication.Registry
		pawns, err := replication.Register[pawn](&schema, replication.ClassOptions{Autonomous: true})
		check(t, err)
		model, err := predict.Register[input](&schema, pawns)
		check(t, err)
		match := metrics.New("yard")
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(match)
		server, err := replication.NewServer(&schema, replication.ServerOptions{OnStage: match.OnStage})
		check(t, err)
		inputs, err := predict.NewServer(server, model, step, predict.ServerOptions{})
		check(t, err)

		var router simnet.PerfectRouter
		socket := func(port int) net.PacketConn {
			return simnet.NewSimConn(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}, &router)
		}
		certificate, pin, err := quicnet.SelfSigned()
		check(t, err)
		listener, err := quicnet.Listen("", server, quicnet.ListenOptions{
			TLS:    certificate,
			Socket: netsim.NewPacketConn(socket(1), netsim.Profile{RTT: 100 * time.Millisecond, Loss: 0.1}, 1),
			OnJoin: func(conn replication.ConnID, _ quicnet.Player) {
				_, _, _ = pawns.Spawn(server, replication.SpawnOptions{Conn: conn})
			},
		})
		check(t, err)
		defer listener.Close("done")
		client := replication.NewClient(&schema, replication.ClientOptions{})
		own, err := predict.NewClient(client, model, step, predict.ClientOptions[pawn]{Redundancy: 1})
		check(t, err)
		options := quicnet.DialOptions{Pin: pin, Socket: socket(2)}
		conn, err := quicnet.Dial(t.Context(), listener.Addr().String(), client, options)
		check(t, err)
		defer conn.Close("done")

		for tick := range 900 {
			if tick%30 == 0 {
				go scrape(t, registry)
			}
			check(t, conn.Receive())
			client.Apply()
			for h := range pawns.All(client) {
				if client.Role(h) == netid.RoleAutonomous {
					_, _ = own.Step(h, input{1})
				}
			}
			conn.Send()
			time.Sleep(time.Second / 30)
			listener.Receive()
			inputs.Step()
			listener.Send(server.Tick())
			match.Observe(server, listener.Stats(), inputs.Stats())
		}

		got := scrape(t, registry)
		for name, want := range map[string][2]float64{
			"replication_connections":            {1, 1},
			"replication_objects":                {1, 1},
			"replication_ping_seconds":           {0.095, 0.115},
			"replication_loss_ratio":             {0.05, 0.15},
			"replication_backlog_objects":        {0, 1},
			"replication_updates_total":          {600, 900},
			"replication_bytes_total sent":       {900 * 30, 900 * 200},
			"replication_packets_total received": {700, 1800},
			"replication_input_steps_total":      {800, 900},
			"replication_inputs_lost_total":      {45, 135},
		} {
			if value, ok := got[name]; !ok || !(value >= want[0] && value <= want[1]) {
				t.Errorf("%s is %v, and not %v to %v", name, value, want[0], want[1])
			}
		}
	})
}

func TestEachStageHasItsOwnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		match := metrics.New("yard")
		for stage := range observe.StageDone + 1 {
			match.OnStage(stage)
			time.Sleep(time.Second << stage)
		}
		registry := prometheus.NewRegistry()
		registry.MustRegister(match)
		got := scrape(t, registry)
		for name, want := range map[string]float64{
			"replication_stage_seconds filter":    1,
			"replication_stage_seconds serialize": 16,
			"replication_tick_seconds":            31,
		} {
			if got[name] != want {
				t.Errorf("%s is %v, and not %v", name, got[name], want)
			}
		}
	})
}

func TestMatchesShareARegistry(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	yard := metrics.New("yard")
	registry.MustRegister(yard, metrics.New("docks"))
	problems, err := testutil.GatherAndLint(registry)
	if err != nil || len(problems) > 0 {
		t.Errorf("%v: %v", problems, err)
	}
	registry.Unregister(yard)
	if n, _ := testutil.GatherAndCount(registry, "replication_connections"); n != 1 {
		t.Errorf("%d matches are left", n)
	}
}
