package metrics

import "github.com/prometheus/client_golang/prometheus"

// namespace starts the name of every metric.
const namespace = "replication"

// builder makes the metrics of one match, and lists them.
type builder struct {
	labels prometheus.Labels
	all    []prometheus.Collector
}

func keep[C prometheus.Collector](b *builder, c C) C {
	b.all = append(b.all, c)
	return c
}

func (b *builder) options(name, help string) prometheus.Opts {
	return prometheus.Opts{Namespace: namespace, Name: name, Help: help, ConstLabels: b.labels}
}

func (b *builder) gauge(name, help string) prometheus.Gauge {
	return keep(b, prometheus.NewGauge(prometheus.GaugeOpts(b.options(name, help))))
}

func (b *builder) counter(name, help string) prometheus.Counter {
	return keep(b, prometheus.NewCounter(prometheus.CounterOpts(b.options(name, help))))
}

func (b *builder) histogramOptions(name, help string, buckets []float64) prometheus.HistogramOpts {
	return prometheus.HistogramOpts{
		Namespace: namespace, Name: name, Help: help, ConstLabels: b.labels, Buckets: buckets,
	}
}

func (b *builder) histogram(name, help string, buckets []float64) prometheus.Histogram {
	return keep(b, prometheus.NewHistogram(b.histogramOptions(name, help, buckets)))
}

func (b *builder) histograms(name, help, label string, buckets []float64) *prometheus.HistogramVec {
	return keep(b, prometheus.NewHistogramVec(b.histogramOptions(name, help, buckets), []string{label}))
}

// total is a counter that follows a running count which is kept elsewhere.
type total struct {
	prometheus.Counter
	last uint64
}

// set adds what the count has grown by. One that has fallen has started again from zero.
func (t *total) set(count uint64) {
	if count < t.last {
		t.last = 0
	}
	t.Add(float64(count - t.last))
	t.last = count
}

// twoWay is a total for each direction.
type twoWay struct{ sent, received total }

func (b *builder) twoWay(name, help string) (t twoWay) {
	both := keep(b, prometheus.NewCounterVec(prometheus.CounterOpts(b.options(name, help)), []string{"direction"}))
	t.sent.Counter = both.WithLabelValues("sent")
	t.received.Counter = both.WithLabelValues("received")
	return t
}

func (t *twoWay) set(sent, received uint64) {
	t.sent.set(sent)
	t.received.set(received)
}
