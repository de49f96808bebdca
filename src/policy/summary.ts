import type { Config, RuleSet } from "../shared/config.ts";
import { hasCommandNetwork } from "./commands/check-command.ts";
import { operatorLayer } from "./grants.ts";

function isSet(list: RuleSet["run"]): boolean {
  return Array.isArray(list) ? list.length > 0 : list === true;
}

/**
 * Why the service must not start without a token, if it must not: a command that can reach loopback could call the
 * service itself, to approve its own requests or to shed its profile.
 */
export function needsToken(config: Config, commandsConfined: boolean): string | undefined {
  const permissions = operatorLayer(config);
  const { allow, ask = {}, deny } = permissions;
  if (deny?.run === true || !(isSet(allow?.run) || isSet(ask.run))) return undefined;
  if (commandsConfined && !hasCommandNetwork([{ permissions }])) return undefined;
  const asks = Object.values(ask).some(isSet);
  if (!asks && Object.keys(config.profiles).length === 0) return undefined;
  const cause = commandsConfined ? "have a network (--allow-command-net)" : "are not confined";
  const effect = asks ? "approve its own requests" : "get around its profile";
  return `Commands ${cause}, so one could call this service and ${effect}. Set CODEMODE_TOKEN, or add tokens to the config.`;
}
