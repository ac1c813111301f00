"""Compressing one job's ad. Alone it repeats little, so the usual names come from a dictionary."""

import threading

import msgspec
import zstandard

# These are part of the format: a change makes the ads that are stored unreadable.
_NAMES = """
AccountingGroup AcctGroup AcctGroupUser ActivationDuration ActivationExecutionDuration
ActivationSetupDuration ActivationTeardownDuration AssignedGPUs AutoClusterAttrs AutoClusterId
BlockReadKbytes BlockReads BlockWriteKbytes BlockWrites BufferBlockSize BufferSize BytesRecvd
BytesSent ClusterId CommittedSlotTime CommittedSuspensionTime CommittedTime CompletionDate
ConcurrencyLimits CondorPlatform CondorVersion CoreSize CpusProvisioned CpusUsage
CumulativeRemoteSysCpu CumulativeRemoteUserCpu CumulativeSlotTime CumulativeSuspensionTime
CurrentHosts DAGManJobId DAGNodeName DiskProvisioned DiskUsage DiskUsage_RAW EnteredCurrentStatus
ExecutableSize ExecutableSize_RAW ExecuteDirWasEncrypted ExitBySignal ExitCode ExitReason ExitSignal
ExitStatus FileSystemDomain FirstJobMatchDate GPUsProvisioned GlobalJobId HoldReason HoldReasonCode
HoldReasonSubCode ImageSize ImageSize_RAW InitialWaitDuration JobBatchName
JobCurrentFinishTransferInputDate JobCurrentFinishTransferOutputDate JobCurrentReconnectAttempt
JobCurrentStartDate JobCurrentStartExecutingDate JobCurrentStartTransferInputDate
JobCurrentStartTransferOutputDate JobFinishedHookDone JobLastStartDate JobLeaseDuration
JobNotification JobPrio JobRunCount JobStartDate JobStatus JobSubmitMethod JobUniverse
LastJobLeaseRenewal LastJobStatus LastMatchTime LastRejMatchNegotiator LastRejMatchReason
LastRejMatchTime LastRemoteHost LastRemoteWallClockTime LastSuspensionTime LastVacateTime
LeaveJobInQueue LocalSysCpu LocalUserCpu MachineAttrCpus0 MachineAttrSlotWeight0 MaxHosts
MemoryProvisioned MemoryUsage MinHosts MyType NiceUser NumCkpts NumCkpts_RAW NumHolds
NumHoldsByReason NumInputTransferStarts NumJobCompletions NumJobMatches NumJobStarts NumRestarts
NumShadowStarts NumSystemHolds NumVacates NumVacatesByReason NumVacatesByReasonPreExecution
NumVacatesPreExecution OnExitHold OnExitRemove OrigMaxHosts Owner PeriodicHold PeriodicRelease
PeriodicRemove ProcId ProjectName QDate Rank RecentBlockReadKbytes RecentBlockReads
RecentBlockWriteKbytes RecentBlockWrites RecentStatsLifetimeStarter RemoteHost RemoteSlotID
RemoteSysCpu RemoteUserCpu RemoteWallClockTime RemoveReason RequestCpus RequestDisk RequestGPUs
RequestMemory Requirements ResidentSetSize ResidentSetSize_RAW ScratchDirFileCount ServerTime
ShadowBday ShouldTransferFiles StartdIpAddr StartdPrincipal StatsLifetimeStarter StreamErr StreamOut
SubmitVersion TargetType TerminationPending TotalSubmitProcs TotalSuspensions TransferErr
TransferExecutable TransferIn TransferInFinished TransferInStarted TransferInputFileCounts
TransferInputSizeMB TransferInputStats TransferOut TransferOutFinished TransferOutputStats User
UserLogUseXML VacateReason VacateReasonCode VacateReasonSubCode WantCheckpoint WantRemoteIO
WantRemoteSyscalls WhenToTransferOutput
"""
_DICTIONARY = msgspec.msgpack.encode(_NAMES.split())


class _AdCodecs(threading.local):
    def __init__(self) -> None:
        dictionary = zstandard.ZstdCompressionDict(_DICTIONARY, zstandard.DICT_TYPE_RAWCONTENT)
        self.compressor = zstandard.ZstdCompressor(level=-1, dict_data=dictionary)
        self.decompressor = zstandard.ZstdDecompressor(dict_data=dictionary)


_codecs = _AdCodecs()


def compress_ad(data: bytes) -> bytes:
    return _codecs.compressor.compress(data)


def decompress_ad(data: bytes) -> bytes:
    return _codecs.decompressor.decompress(data)
