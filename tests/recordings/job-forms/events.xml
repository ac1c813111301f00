<c>
    <a n="Proc"><i>2</i></a>
    <a n="MyType"><s>SubmitEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-26T12:41:16.075</s></a>
    <a n="SubmitHost"><s>&lt;127.0.0.1:39781?addrs=127.0.0.1-39781&amp;alias=pool.example.org&gt;</s></a>
    <a n="EventTypeNumber"><i>0</i></a>
</c>
<c>
    <a n="Host"><s>&lt;127.0.0.1:41811?addrs=127.0.0.1-41811&amp;alias=pool.example.org&gt;</s></a>
    <a n="Proc"><i>2</i></a>
    <a n="Type"><i>2</i></a>
    <a n="MyType"><s>FileTransferEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-26T12:41:16.566</s></a>
    <a n="EventTypeNumber"><i>40</i></a>
</c>
<c>
    <a n="Proc"><i>2</i></a>
    <a n="Type"><i>3</i></a>
    <a n="MyType"><s>FileTransferEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-26T12:41:16.582</s></a>
    <a n="EventTypeNumber"><i>40</i></a>
</c>
<c>
    <a n="Proc"><i>2</i></a>
    <a n="MyType"><s>ExecuteEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="SlotName"><s>slot1_3@pool.example.org</s></a>
    <a n="EventTime"><s>2026-12-26T12:41:17.589</s></a>
    <a n="ExecuteHost"><s>&lt;127.0.0.1:35501?addrs=127.0.0.1-35501&amp;alias=pool.example.org&gt;</s></a>
    <a n="ExecuteProps"><c>
        <a n="Cpus"><i>1</i></a>
        <a n="Disk"><i>1048576</i></a>
        <a n="Memory"><i>128</i></a>
        <a n="CondorScratchDir"><s>/var/lib/condor/execute/dir_14755/scratch</s></a>
    </c></a>
    <a n="EventTypeNumber"><i>1</i></a>
</c>
<c>
    <a n="Proc"><i>2</i></a>
    <a n="Size"><i>45</i></a>
    <a n="MyType"><s>JobImageSizeEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-26T12:41:17.623</s></a>
    <a n="MemoryUsage"><i>6</i></a>
    <a n="EventTypeNumber"><i>6</i></a>
    <a n="ResidentSetSize"><i>5600</i></a>
</c>
<c>
    <a n="Proc"><i>2</i></a>
    <a n="Type"><i>6</i></a>
    <a n="MyType"><s>FileTransferEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="EventTime"><s>2026-12-26T12:41:17.671</s></a>
    <a n="EventTypeNumber"><i>40</i></a>
</c>
<c>
    <a n="Cpus"><i>1</i></a>
    <a n="Disk"><i>1048576</i></a>
    <a n="Proc"><i>2</i></a>
    <a n="Memory"><i>128</i></a>
    <a n="MyType"><s>JobTerminatedEvent</s></a>
    <a n="Cluster"><i>1</i></a>
    <a n="Subproc"><i>0</i></a>
    <a n="CpusUsage"><r>0.0</r></a>
    <a n="DiskUsage"><i>56</i></a>
    <a n="EventTime"><s>2026-12-26T12:41:17.797</s></a>
    <a n="SentBytes"><r>0.0</r></a>
    <a n="MemoryUsage"><i>6</i></a>
    <a n="RequestCpus"><i>1</i></a>
    <a n="RequestDisk"><r>1.048576000000000E+06</r></a>
    <a n="ReturnValue"><i>1</i></a>
    <a n="ReceivedBytes"><r>4.388800000000000E+04</r></a>
    <a n="RequestMemory"><i>32</i></a>
    <a n="RunLocalUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="RunRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TotalSentBytes"><r>0.0</r></a>
    <a n="EventTypeNumber"><i>5</i></a>
    <a n="TotalLocalUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TimeExecuteUsage"><i>0</i></a>
    <a n="TotalRemoteUsage"><s>Usr 0 00:00:00, Sys 0 00:00:00</s></a>
    <a n="TimeSlotBusyUsage"><i>1</i></a>
    <a n="TerminatedNormally"><b v="t"/></a>
    <a n="TotalReceivedBytes"><r>4.388800000000000E+04</r></a>
</c>
