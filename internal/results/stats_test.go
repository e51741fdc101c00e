package results

import "testing"

func TestPercentileIsTheNearestRank(t *testing.T) {
	var values []float64
	for n := 1; n <= 100; n++ {
		values = append([]float64{float64(n)}, values...)
		for p := 1; p <= 100; p++ {
			rank := (n*p + 99) / 100
			if got := Percentile(values, float64(p)); got != float64(rank) {
				t.Fatalf("percentile %d of 1 to %d is %v, want %d", p, n, got, rank)
			}
		}
	}
}
