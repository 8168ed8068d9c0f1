"""What Claude Code 2.1.358 accepts in its settings. Breaking a type in SETTINGS drops the whole file."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from rerunner.setup.loading import words
from rerunner.setup.settings import Filled, Shape, Strings, StringTable, Table
from rerunner.setup.spelling import respelled

Positive = Annotated[float, Meta(gt=0)]

_SWITCHES = words(
    """agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowManagedHooksOnly
    allowManagedMcpServersOnly allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin
    alwaysThinkingEnabled autoCompactEnabled autoContinueAtUsageLimit autoDreamEnabled autoMemoryEnabled
    autoScrollEnabled autoUploadSessions bashEditDiffEnabled channelsEnabled disableAgentView
    disableAllHooks disableArtifact disableBundledSkills disableClaudeAiConnectors
    disableCommandPluginSources disableRemoteControl disableReplyCheck disableSideloadFlags
    disableSkillShellExecution disableWindowsBashCommandSplit disableWorkflows emojiCompletionEnabled
    enableAllProjectMcpServers enableArtifact enableWorkflows enforceAvailableModels fastMode
    fastModePerSessionOptIn fileCheckpointingEnabled forceRemoteSettingsRefresh idleCompaction
    includeCoAuthoredBy includeGitInstructions inputNeededNotifEnabled isolatePeerMachines
    precomputeCompactionEnabled prefersReducedMotion promptSuggestionEnabled remoteControlAtStartup
    respectGitignore respondToBashCommands showClearContextOnPlanAccept showMessageTimestamps
    showThinkingSummaries showTurnDuration skipAutoPermissionPrompt skipDangerousModePermissionPrompt
    skipWebFetchPreflight spinnerTipsEnabled switchModelsOnFlag syncClaudeAiPlugins syncClaudeAiSkills
    syntaxHighlightingDisabled terminalProgressBarEnabled terminalTitleFromRename todoFeatureEnabled
    useAutoModeDuringPlan verbose voiceEnabled wheelScrollAccelerationEnabled
    workflowKeywordTriggerEnabled wslInheritsWindowsSettings"""
)
_TEXTS = words(
    """$schema advisorModel agent apiKeyHelper attributionProject autoMemoryDirectory awsAuthRefresh
    awsCredentialExport claudeMd customHeadersHelper downloadsMirrorUrl gcpAuthRefresh language
    minimumVersion model otelHeadersHelper outputStyle plansDirectory pluginTrustMessage prUrlTemplate
    processWrapper proxyAuthHelper requiredMaximumVersion requiredMinimumVersion timeZone"""
)
_NUMBERS = words(
    """cleanupPeriodDays desktopSessionCleanupPeriodDays feedbackSurveyRate skillListingBudgetFraction
    skillListingMaxDescChars"""
)
_LISTS = words(
    """allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements fallbackModel
    httpHookAllowedEnvVars pluginSuggestionMarketplaces"""
)
_TABLES = words(
    """autoMode enabledPlugins env fileSuggestion modelOverrides permissions
    pluginConfigs remote sandbox skillOverrides spinnerVerbs statusLine voice worktree"""
)
MODES = ("acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan")

SETTINGS: Shape = {
    **dict.fromkeys(sorted(_SWITCHES), bool),
    **dict.fromkeys(sorted(_TEXTS), str),
    **dict.fromkeys(sorted(_NUMBERS), float),
    **dict.fromkeys(sorted(_LISTS), Strings),
    **dict.fromkeys(sorted(_TABLES), Table),
    "workflowSizeGuideline": Literal["large", "medium", "small", "unrestricted"],
    "defaultShell": Literal["bash", "powershell"],
    "parentSettingsBehavior": Literal["first-wins", "merge"],
    "managedSourcesBehavior": Literal["first-wins", "merge"],
    "feedbackDrafts": Literal["notify", "off", "quiet"],
    "autoUpdatesChannel": Literal["latest", "rc", "stable"],
    "tui": Literal["default", "fullscreen"],
    "disableAutoMode": Literal["disable"],
    "daemonColdStart": Literal["ask", "transient"],
    "disableDeepLinkRegistration": Literal["disable"],
    "defaultView": Literal["chat", "transcript"],
    "allowedChannelPlugins": list[Any],
    "attribution.commit": str,
    "attribution.pr": str,
    "cleanupPeriodDays": Annotated[int, Meta(gt=0)],
    "enabledPlugins": dict[str, bool | Strings | Table],
    "permissions.additionalDirectories": Strings,
    "permissions.allow": list[Any],
    "permissions.ask": list[Any],
    "permissions.defaultMode": Literal[MODES],
    "permissions.deny": list[Any],
    "permissions.disableBypassPermissionsMode": Literal["disable"],
    "sandbox.enabled": bool,
    "skillOverrides": dict[str, Literal["name-only", "off", "on", "user-invocable-only"]],
    "sshConfigs": list[Any],
    "statusLine.type!": Literal["command"],
    "statusLine.command!": str,
}
HOOK_GROUP: Shape = {"matcher": str, "hooks!": list[Any]}
HOOKS: dict[str, Shape] = {
    "command": {"command!": str, "args": Strings, "async": bool, "timeout": Positive},
    "http": {"url!": str, "headers": StringTable, "timeout": Positive},
    "prompt": {"prompt!": str, "timeout": Positive},
    "agent": {"prompt!": str, "timeout": Positive},
    "mcp_tool": {"server!": str, "tool!": str, "timeout": Positive},
}
LOCAL_SERVER: Shape = {"command!": Filled, "args": Strings, "env": StringTable}
REMOTE_SERVER: Shape = {"url!": str, "headers": StringTable}
REMOTE_TRANSPORTS = ("http", "sse", "streamable-http", "ws")

EVENTS = words(
    """ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult FileChanged InstructionsLoaded
    Interrupt MessageDisplay Notification PermissionDenied PermissionRequest PostCompact PostModelSwitch
    PostToolBatch PostToolUse PostToolUseFailure PreCompact PreModelSwitch PreSkillShellCommand
    PreToolUse SessionEnd SessionStart Setup Stop StopFailure SubagentStart SubagentStop TaskCompleted
    TaskCreated TeammateIdle UserPromptExpansion UserPromptSubmit WorktreeCreate WorktreeRemove"""
)
# A faulty hook for one of these takes the whole file with it; any other is only skipped.
GUARD_EVENTS = ("PermissionRequest", "PreSkillShellCommand", "PreToolUse")
PERMISSION_KEYS = words(
    """additionalDirectories allow ask blockReadsExemptPaths blockReadsOutsideWorkingDirectories
    blockWritesOutsideWorkingDirectories defaultMode deny denyInsteadOfPrompting disableAutoMode
    disableBypassPermissionsMode webFetchAllowRulesSkipAsk workingDirectoriesAsGiven
    workingDirectoriesExclude"""
)
_LENIENT_KEYS = words(
    """additionalMarketplaces allowedMarketplaces allowedMcpServers allowedProviders appendPlugins
    askUserQuestionTimeout attributionProjectPolicy autoCompactWindow availableModelsMatch
    bashOutputMaxChars blockedMarketplaces crossSessionInbound deniedMcpServers deniedModels
    desktopMcpServersListScope dialogExpiry disabledMcpjsonServers editorMode effortLevel
    enabledMcpjsonServers extraKnownMarketplaces footerLinksRegexes forceLoginGatewayUrl
    forceLoginMethod forceLoginOrgUUID gatewayInternalNetworks hooks inferenceIdpOidc keybindingFlavor
    lockedEffortLevel managedMcpServers maxEffortLevel maxProseWidth modelPicker modelPricing
    modelSettings pluginRedirects policyHelper preferredNotifChannel prependPlugins promptCacheTtl
    spellcheck spinnerTipsOverride sshHostCommands strictKnownMarketplaces strictPluginOnlyCustomization
    subagentPromptCacheTtl subagentStatusLine taskOutputMaxChars teammateMode theme timeFormat ultracode
    viewMode vimInsertModeRemaps"""
)
KEYS = _LENIENT_KEYS | {key.partition(".")[0] for key in SETTINGS}
# Settings whose value is a shell line that the client runs.
COMMANDS = words(
    """apiKeyHelper awsAuthRefresh awsCredentialExport customHeadersHelper fileSuggestion.command
    gcpAuthRefresh otelHeadersHelper proxyAuthHelper statusLine.command subagentStatusLine.command"""
)
_TOOLS = words("Agent Bash Edit Glob Grep NotebookEdit Read Skill Task WebFetch WebSearch Write")
_TOOLS_BY_SPELLING = {tool.lower(): tool for tool in _TOOLS} | {"shell": "Bash"}
# With those that only some sessions have, and those that earlier versions had: naming one loses nothing.
ALL_TOOLS = _TOOLS | words(
    """AgentOutputTool Artifact AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode
    EnterWorktree ExitPlanMode ExitWorktree KillBash KillShell LS LSP ListAgents ListMcpResources
    ListMcpResourcesTool MCPSearch Monitor MultiEdit NotebookRead PowerShell PushNotification ReadMcpResource
    ReadMcpResourceTool RemoteTrigger ReportFindings ScheduleWakeup SendMessage SlashCommand TaskCreate
    TaskGet TaskList TaskOutput TaskStop TaskUpdate TeamCreate TeamDelete TodoRead TodoWrite ToolSearch
    Workflow"""
)
SUCCESSORS = {"MultiEdit": "Edit", "NotebookRead": "Read", "SlashCommand": "Skill"}  # of tools that are gone
BUILT_IN_AGENTS = ("Explore", "Plan", "claude", "general-purpose")
MODEL_FAMILIES = ("fable", "haiku", "opus", "sonnet")
MODEL_ALIASES = (*MODEL_FAMILIES, "best", "default", "inherit", "opusplan")


def tool_named(name: str) -> str | None:
    """The built-in tool that a name stands for, whatever its letter case, and in spite of a slip."""
    name = name.strip()
    return _TOOLS_BY_SPELLING.get(name.lower()) or (None if name in ALL_TOOLS else respelled(name, ALL_TOOLS))
