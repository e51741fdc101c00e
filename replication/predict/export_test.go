package predict

import (
	"math/rand/v2"

	"github.com/replbench/replbench/replication"
)

// ForgeSight returns a Sight that no clock made, with one claim.
func ForgeSight(render float64, h replication.Handle, from, to, fraction float64) Sight {
	return newSight(render, []claimant{{object: h, drawn: span{from, to, fraction}}})
}

// GarbleSight changes one byte of a Sight, and may cut it short.
func GarbleSight(s Sight, random *rand.Rand) Sight {
	data := []byte(s.data)
	data[random.IntN(len(data))] = byte(random.Uint32())
	return Sight{string(data[:min(random.IntN(2*len(data)), len(data))])}
}
