package recording

import (
	"os"
	"strings"
	"testing"
)

func version2(name string) []byte {
	return must(os.ReadFile("../../../replication/replay/testdata/" + name))
}

func TestARecordingFromMidMatchRuns(t *testing.T) {
	file := version2("v2.rec")
	src := must(Source("match", nil, file, Options{}))
	again, uplink := rerecord(t, src)
	_, wantUplink := lines(file)
	if n := must(Source("again", nil, again, Options{})).Info().Length; n != 60 || uplink != wantUplink {
		t.Errorf("%d ticks and %d calls from clients, want 60 and %d", n, uplink, wantUplink)
	}
}

func TestAClientsRecordingIsRefused(t *testing.T) {
	_, err := Source("match", nil, version2("v2-client.rec"), Options{})
	if err == nil || !strings.Contains(err.Error(), "made on a client") {
		t.Errorf("got %v", err)
	}
}
