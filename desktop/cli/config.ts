import type { Home } from "../../shared/socket.ts";
import { messageOf } from "../../shared/text.ts";
import { SaysoError } from "../client/error.ts";
import type { LiveConfig } from "../daemon/config.ts";
import { type Config, defaultConfig, parseConfig, withSetting } from "../gate/config.ts";
import { editConfigText, readConfigText } from "../workspace/config-file.ts";

/** While config.json cannot be read, `broken` says why and `config` has the defaults. */
export function readConfig(home: Home): LiveConfig {
  try {
    const parsed = parseConfig(readConfigText(home.config));
    return "config" in parsed ? parsed : { config: defaultConfig, broken: parsed.problem };
  } catch (error) {
    return { config: defaultConfig, broken: `config.json cannot be read: ${messageOf(error)}` };
  }
}

export function requireConfig(home: Home): Config {
  const { config, broken } = readConfig(home);
  if (broken) throw new SaysoError(`${broken}\nEvery call asks until you fix ${home.config}`);
  return config;
}

export function saveSetting<Key extends keyof Config>(home: Home, key: Key, value: Config[Key]): void {
  editConfigText(home.config, (text) => withSetting(text, key, value));
}
