package session

// These let the compiler refuse any other value as an effect.

func (commit) isEffect()         {}
func (report) isEffect()         {}
func (endAgent) isEffect()       {}
func (deleteLog) isEffect()      {}
func (readPage) isEffect()       {}
func (claimNative) isEffect()    {}
func (send) isEffect()           {}
func (tellAgent) isEffect()      {}
func (answer) isEffect()         {}
func (describe) isEffect()       {}
func (refuse) isEffect()         {}
func (repay) isEffect()          {}
func (serve) isEffect()          {}
func (detach) isEffect()         {}
func (woke) isEffect()           {}
func (spawnRun) isEffect()       {}
func (attachFor) isEffect()      {}
func (attached) isEffect()       {}
func (recordAttempt) isEffect()  {}
func (interrupt) isEffect()      {}
func (becomeIdle) isEffect()     {}
func (adopt) isEffect()          {}
func (leave) isEffect()          {}
func (gone) isEffect()           {}
func (operate) isEffect()        {}
func (startExecution) isEffect() {}
func (launch) isEffect()         {}
func (progress) isEffect()       {}
func (setTimer) isEffect()       {}
func (ready) isEffect()          {}
func (giveUp) isEffect()         {}
func (endStrays) isEffect()      {}
func (freeFiles) isEffect()      {}
func (storeRewind) isEffect()    {}
func (callChild) isEffect()      {}
func (consult) isEffect()        {}
func (tellRun) isEffect()        {}
func (nudge) isEffect()          {}
