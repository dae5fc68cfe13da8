package job

import (
	"bytes"
	"testing"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/disktest"
)

func TestJobsGoOnWhicheverEntryIsDamaged(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	store := s.journal(journal.Options{Dir: dir})
	service := s.open(store, Options{})
	stop := s.run(service)
	ended := s.follow(service, s.submit(service, s.applying(agenttest.ConfigMap("ended", 1))).ID, nil)
	stop()
	queued := s.submit(service, s.applying(agenttest.ConfigMap("queued", 1)))
	behind := s.submit(service, s.applying(agenttest.ConfigMap("queued", 2)))
	waiting, _ := service.index.get(queued.ID)
	store.Close()

	for _, row := range []struct {
		// subject is that of the entry whose last copy is damaged.
		subject, id string
		want        State
	}{
		{"run." + ended.ID + ".outcome", ended.ID, Succeeded},
		{"run." + ended.ID + ".state", ended.ID, Succeeded},
		{"run." + ended.ID + ".progress", ended.ID, Succeeded},
		{"input." + waiting.Ticket + ".whole", queued.ID, Failed},
	} {
		dir := disktest.Copy(t, dir)
		disktest.Damage(func(data []byte) []byte {
			clear(data[bytes.LastIndex(data, []byte("jobs."+row.subject)):][:16])
			return data
		}).Apply(t, disktest.StreamFile(dir, "JOBS", "msgs/1.blk"))
		service := s.open(s.journal(journal.Options{Dir: dir}), Options{})
		stop := s.run(service)
		if got := s.follow(service, row.id, nil); got.State != row.want {
			t.Errorf("without %s the job is %s: %v", row.subject, got.State, got.Error)
		}
		if got := s.follow(service, behind.ID, nil); got.State != Succeeded {
			t.Errorf("without %s the last job is %s: %v", row.subject, got.State, got.Error)
		}
		stop()
	}
}
